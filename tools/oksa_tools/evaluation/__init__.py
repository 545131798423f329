"""How well a recipe finds and names labelled defects."""

from oksa_tools.evaluation.matching import Matching, match, match_inspection
from oksa_tools.evaluation.scores import Scores, score

__all__ = ["Matching", "Scores", "match", "match_inspection", "score"]
