"""Learns the norms that the inspector's checks compare a face with."""

from oksa_tools.training.norms.learning import with_inherited_norms, with_norms
from oksa_tools.training.norms.widening import widen_norms

__all__ = ["widen_norms", "with_inherited_norms", "with_norms"]
