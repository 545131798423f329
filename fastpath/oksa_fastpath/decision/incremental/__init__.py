"""Classifiers that learn one sample at a time. Each forgets slowly, so it follows a rule that changes."""

from collections.abc import Callable

from oksa_fastpath.decision.incremental.evq import EvqClass
from oksa_fastpath.decision.incremental.flexfis import FlexfisClass
from oksa_fastpath.decision.incremental.naive_bayes import NaiveBayes
from oksa_fastpath.decision.incremental.neighbours import Neighbours

AnyLearner = EvqClass | FlexfisClass | NaiveBayes | Neighbours

# Each takes the number of features.
LEARNERS: dict[str, Callable[[int], AnyLearner]] = {
    "evq": EvqClass.new,
    "flexfis": FlexfisClass.new,
    "naive-bayes": NaiveBayes.new,
    "knn": Neighbours.new,
}
