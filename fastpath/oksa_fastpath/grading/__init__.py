"""Turns a piece's defects into its grade and its cuts. Importing this package loads neither numba nor scikit-learn."""

from oksa_fastpath.grading.grading import Grading, cut, default_grading, grade, prepare_grading
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.grading.rules_file import format_rules, load_rules, parse_rules

__all__ = [
    "Grading",
    "Rules",
    "cut",
    "default_grading",
    "format_rules",
    "grade",
    "load_rules",
    "parse_rules",
    "prepare_grading",
]
