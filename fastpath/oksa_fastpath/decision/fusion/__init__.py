"""Ways to make one decision out of several classifiers' confidences."""

from collections.abc import Callable

from oksa_fastpath.decision.fusion.direct_clustering import DirectClustering
from oksa_fastpath.decision.fusion.fuzzy_integral import FuzzyIntegral
from oksa_fastpath.decision.fusion.templates import DecisionTemplates, DempsterShafer, DiscountedDempsterShafer
from oksa_fastpath.decision.fusion.vote import Vote

AnyFusion = Vote | FuzzyIntegral | DecisionTemplates | DempsterShafer | DiscountedDempsterShafer | DirectClustering

# Each takes the numbers of members and classes.
FUSIONS: dict[str, Callable[[int, int], AnyFusion]] = {
    "vote": Vote.new,
    "fuzzy-integral": FuzzyIntegral.new,
    "decision-templates": DecisionTemplates.new,
    "dempster-shafer": DempsterShafer.new,
    "discounted-dempster-shafer": DiscountedDempsterShafer.new,
    "direct-clustering": DirectClustering.new,
}
