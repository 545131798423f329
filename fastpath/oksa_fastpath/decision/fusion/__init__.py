"""Classifier fusion: the ways to combine several classifiers' confidences into one answer (the paper, 5.2)."""

from collections.abc import Callable

from oksa_fastpath.decision.fusion.direct_clustering import DirectClustering
from oksa_fastpath.decision.fusion.fuzzy_integral import FuzzyIntegral
from oksa_fastpath.decision.fusion.templates import DecisionTemplates, DempsterShafer, DiscountedDempsterShafer
from oksa_fastpath.decision.fusion.vote import Vote

AnyFusion = Vote | FuzzyIntegral | DecisionTemplates | DempsterShafer | DiscountedDempsterShafer | DirectClustering

# Each makes an untaught fusion from the numbers of members and classes. A key is also the stored tag.
FUSIONS: dict[str, Callable[[int, int], AnyFusion]] = {
    "vote": Vote.new,
    "fuzzy-integral": FuzzyIntegral.new,
    "decision-templates": DecisionTemplates.new,
    "dempster-shafer": DempsterShafer.new,
    "discounted-dempster-shafer": DiscountedDempsterShafer.new,
    "direct-clustering": DirectClustering.new,
}
