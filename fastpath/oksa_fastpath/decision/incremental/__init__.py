"""Classifiers that learn one sample at a time (the paper, 5.2), called learners for short.

The forgetting and the bounds on size are our own. They let a learner follow a rule that changes, and run for years.
So are the defaults of each `new`, which the learner then stores. A longer memory or a larger capacity gives steadier
answers, and follows a change later. A lower vigilance makes more and smaller clusters. Distances and variances are in
features that have a standard deviation of about 1.
"""

from collections.abc import Callable

from oksa_fastpath.decision.incremental.evq import EvqClass
from oksa_fastpath.decision.incremental.flexfis import FlexfisClass
from oksa_fastpath.decision.incremental.naive_bayes import NaiveBayes
from oksa_fastpath.decision.incremental.neighbours import Neighbours

AnyLearner = EvqClass | FlexfisClass | NaiveBayes | Neighbours

# Each makes an untaught learner from the number of features.
LEARNERS: dict[str, Callable[[int], AnyLearner]] = {
    "evq": EvqClass.new,
    "flexfis": FlexfisClass.new,
    "naive-bayes": NaiveBayes.new,
    "knn": Neighbours.new,
}
