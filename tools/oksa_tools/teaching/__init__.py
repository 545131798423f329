"""Teaching by showing: outlining a thing, making it an example, finding its like, and asking what would teach most."""

from oksa_tools.teaching.export import export_examples
from oksa_tools.teaching.outlining import outline_at, outline_within
from oksa_tools.teaching.pool import CandidatePool, PoolImage
from oksa_tools.teaching.questions import Question, Questioner
from oksa_tools.teaching.showing import Shown, examples_on, forget, mark_complete, show

__all__ = [
    "CandidatePool",
    "PoolImage",
    "Question",
    "Questioner",
    "Shown",
    "examples_on",
    "export_examples",
    "forget",
    "mark_complete",
    "outline_at",
    "outline_within",
    "show",
]
