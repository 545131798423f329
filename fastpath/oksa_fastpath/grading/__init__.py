"""Turns a piece's defects into its grade. Importing this package loads neither numba nor scikit-learn."""

from oksa_fastpath.grading.grading import Grading, default_grading, grade
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.grading.rules_file import load_rules

__all__ = ["Grading", "Rules", "default_grading", "grade", "load_rules"]
