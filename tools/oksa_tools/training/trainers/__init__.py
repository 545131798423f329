"""One trainer for each kind of feature."""

from oksa_tools.training.trainers.classic import ClassicTrainer
from oksa_tools.training.trainers.context import ContextTrainer
from oksa_tools.training.trainers.learned import LearnedTrainer
from oksa_tools.training.trainers.trainer import Trainer

TRAINERS: dict[str, type[Trainer]] = {"classic": ClassicTrainer, "context": ContextTrainer, "learned": LearnedTrainer}
