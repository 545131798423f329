"""What a push sends."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Raw

from oksa_daemon.api.calls import PushRequest
from oksa_daemon.store.packed_repaint import PACKED_REPAINT_FILE, PackedRepaint
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE, Boundaries
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE, split_recipe
from oksa_fastpath.storage import pack, unpack

if TYPE_CHECKING:
    from oksa_fastpath import Recipe
    from oksa_fastpath.grading import Rules


@dataclass(frozen=True)
class PushPayload:
    """A recipe, boundaries or rules, packed as the requests that push it."""

    pushes: list[PushRequest]  # the smallest first; the station asks for the next if it lacks the maps

    @classmethod
    def load(cls, file: Path, boundaries_only: bool = False) -> "PushPayload":
        """Read a recipe, a `.boundaries` file or `.toml` rules.

        A recipe is only checked for damage, and not unpacked.
        """
        match file.suffix.lower():
            case ".toml" if boundaries_only:
                raise OksaError(f"{file}: rules hold no boundaries; leave out --boundaries")
            case ".toml":
                from oksa_fastpath.grading import load_rules

                return cls.of(load_rules(file))
            case ".boundaries":
                return cls.of(BOUNDARIES_FILE.load(file))
        fields = PACKED_RECIPE_FILE.load(file)
        if boundaries_only:
            _, boundaries, _ = split_recipe(fields)
            return cls([PushRequest(boundaries=BOUNDARIES_FILE.read_as(Raw).encode(boundaries))])
        return cls._of_recipe(fields)

    @classmethod
    def of(cls, content: "Recipe | Boundaries | Rules") -> "PushPayload":
        """Pack a recipe, boundaries or rules that are in memory."""
        if isinstance(content, Boundaries):
            return cls([PushRequest(boundaries=BOUNDARIES_FILE.encode(content))])
        from oksa_daemon.store.repaint import RULES_FILE
        from oksa_fastpath.grading import Rules

        if isinstance(content, Rules):
            return cls([PushRequest(rules=RULES_FILE.encode(content))])
        return cls._of_recipe(unpack(pack(content), PACKED_RECIPE_FILE.kind))

    @classmethod
    def _of_recipe(cls, fields: dict[str, Raw]) -> "PushPayload":
        repaint = PACKED_REPAINT_FILE.encode(PackedRepaint(*split_recipe(fields)))
        return cls([PushRequest(repaint=repaint), PushRequest(recipe=PACKED_RECIPE_FILE.encode(fields))])
