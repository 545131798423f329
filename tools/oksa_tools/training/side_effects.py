"""What an example changed in the detection boundary and the norms, noted so that removing it takes that back."""

from collections.abc import Collection

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.norms import ClassNorms, Norms, PieceColour
from oksa_fastpath.recipe.teaching import SideEffects
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.storage import content_hash


def side_effects(before: Recipe, after: Recipe) -> SideEffects | None:
    """Return what opening nodes and `widen_norms` have changed, if anything."""
    zones = zip(before.boundaries.detection, after.boundaries.detection, strict=True)
    opened = tuple((node, was) for node, (was, now) in enumerate(zones) if was != now)
    effects = SideEffects(detection_map=before.detection.hash, opened=opened) if opened else None
    if not (before.norms and after.norms) or before.norms is after.norms:
        return effects
    old, new = before.norms, after.norms
    looks = np.flatnonzero(old.surface.table != new.surface.table)
    added: list[ClassNorms | PieceColour] = [
        *new.classes[len(old.classes) :],
        *new.surface.colours[len(old.surface.colours) :],
    ]
    return structs.replace(
        effects or SideEffects(),
        cleared=tuple(zip(looks.tolist(), old.surface.table[looks].tolist(), strict=True)),
        added=tuple(map(_identity, added)),
    )


def joined(earlier: SideEffects | None, later: SideEffects | None) -> SideEffects | None:
    """Return the effects of an example that has acted again, on new maps."""
    if not (earlier and later):
        return earlier or later
    still_open = earlier.opened if later.detection_map in ("", earlier.detection_map) else ()
    return SideEffects(
        detection_map=later.detection_map or earlier.detection_map,
        opened=still_open + later.opened,
        cleared=earlier.cleared + later.cleared,
        added=earlier.added + later.added,
    )


def taken_back(recipe: Recipe, effects: SideEffects, needed_nodes: Collection[int]) -> Recipe:
    """Return the recipe without the effects. Nodes stay as they are if they are needed, or were painted since."""
    zones = bytearray(recipe.boundaries.detection)
    for node, was in effects.opened if effects.detection_map == recipe.detection.hash else ():
        if node < len(zones) and zones[node] == Zone.SUSPECT and node not in needed_nodes:
            zones[node] = was
    widened = recipe.norms and (effects.cleared or effects.added)
    return recipe.replace(
        boundaries=structs.replace(recipe.boundaries, detection=bytes(zones)),
        norms=_narrowed(recipe.norms, effects) if widened and recipe.norms else recipe.norms,
    )


def _narrowed(norms: Norms, effects: SideEffects) -> Norms:
    table = norms.surface.table.copy()
    for look, entry in effects.cleared:
        table[look] = entry
    colours = tuple(each for each in norms.surface.colours if _identity(each) not in effects.added)
    of_nodes = max(norms.node_classes, default=0)  # Nodes name these by their places, so they stay.
    classes = [each for each in norms.classes[of_nodes:] if _identity(each) not in effects.added]
    surface = structs.replace(norms.surface, table=table, colours=colours)
    return structs.replace(norms, surface=surface, classes=(*norms.classes[:of_nodes], *classes))


def _identity(added: ClassNorms | PieceColour) -> str:
    return content_hash(structs.replace(added, name=""))  # Its class may be renamed.
