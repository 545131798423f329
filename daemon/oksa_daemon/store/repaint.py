"""A revision as the few kilobytes that set it apart from others with the same maps."""

from msgspec import structs

from oksa_daemon.store.packed_repaint import PACKED_REPAINT_FILE
from oksa_fastpath import Recipe
from oksa_fastpath.grading import Grading, Rules
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.storage import FileFormat, Stored, content_hash


class Repaint(Stored, frozen=True, eq=False):
    """A revision without its trained fields, which `core` names by their hash."""

    core: str
    boundaries: Boundaries
    grading: Grading

    @classmethod
    def of(cls, recipe: Recipe) -> "Repaint":
        """Take a recipe's boundaries and grading."""
        return cls(recipe.core_hash, recipe.boundaries, recipe.grading)

    def apply(self, recipe: Recipe) -> Recipe:
        """Return the whole revision, given any recipe with the same core."""
        return recipe.replace(boundaries=self.boundaries, grading=self.grading)


REPAINT_FILE = PACKED_REPAINT_FILE.read_as(Repaint)
RULES_FILE = FileFormat("rules", Rules, max_bytes=4 << 20)


def inspection_hash(recipe: Recipe) -> str:
    """Hash all that finds and names defects. Recipes with the same hash differ only in how they grade."""
    painted = recipe.boundaries
    return content_hash((recipe.core_hash, painted.detection, painted.recognition, painted.class_names))


def learned_hash(recipe: Recipe) -> str:
    """Hash the grading without its rules, which leaves the learned decision."""
    return content_hash(structs.asdict(recipe.grading) | {"rules": None})
