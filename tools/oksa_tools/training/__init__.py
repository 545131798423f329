"""From a data set to a recipe."""

from oksa_tools.training.options import Progress, TrainingOptions
from oksa_tools.training.pipeline import Training, run_training, train
from oksa_tools.training.retraining import rebuild_recognition, retrain

__all__ = [
    "Progress",
    "Training",
    "TrainingOptions",
    "rebuild_recognition",
    "retrain",
    "run_training",
    "train",
]
