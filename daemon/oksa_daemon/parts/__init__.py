"""A recipe as the separate things that people own, which are compared and merged one by one.

The station uses this for pushes, rollbacks and its recipe files, and the engineer's tools for pulls and drafts.
"""

from oksa_daemon.parts.merging import Merge, MisfitError, merge
from oksa_daemon.parts.numbers import renumbering
from oksa_daemon.parts.renames import find_renames, with_renames
from oksa_daemon.parts.table import describe_change, differences

__all__ = [
    "Merge",
    "MisfitError",
    "describe_change",
    "differences",
    "find_renames",
    "merge",
    "renumbering",
    "with_renames",
]
