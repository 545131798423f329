"""The three-way merge of two recipes that grew from one."""

from dataclasses import dataclass, field
from typing import Any

from oksa_daemon.parts.renames import find_renames, with_renames
from oksa_daemon.parts.table import CLASSES, EXAMPLES, MAPS, PARTS, RECOGNITION, Combined, NodePainting, assemble, split
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError


class MisfitError(OksaError):
    """The two sides' changes make no recipe together, as when one's rules name a class that the other removed."""


@dataclass
class Merge:
    """The recipe with both sides' changes, and where those met."""

    recipe: Recipe
    clashes: list[str] = field(default_factory=list)  # changed differently by both, so that one side's change is lost
    conflicts: list[str] = field(default_factory=list)  # the parts that have a clash, or that need a look


def merge(base: Recipe, winner: Recipe, other: Recipe) -> Merge:
    """Return `base` with the changes of both sides. In a clash `winner` has its way, except that new maps always
    outweigh the painting of the old ones. Raises MisfitError if the changes do not fit together.
    """
    if other.revision in (base.revision, winner.revision):
        return Merge(winner)
    if winner.revision == base.revision:
        return Merge(other)
    try:
        return _merge(base, winner, other)
    except (OksaError, ValueError) as error:
        raise MisfitError(f"the two changes do not fit together: {error}") from error


def _merge(base: Recipe, winner: Recipe, other: Recipe) -> Merge:
    # Under the same names a rename is no change, so it can clash with nothing but another rename.
    renames = find_renames(base, winner), find_renames(base, other)
    final = {**renames[1], **renames[0]}
    clashes = [f"the name of class {was}" for was, now in renames[1].items() if final[was] != now]
    was = split(with_renames(base, final))
    recipes = [
        with_renames(side, {own.get(old, old): new for old, new in final.items()})
        for side, own in zip((winner, other), renames, strict=True)
    ]
    first, second = map(split, recipes)

    merged: dict[str, Any] = {}
    conflicts = [CLASSES] if clashes else []
    for part in PARTS:
        name = part.name
        if second[name] in (was[name], first[name]) or _on_other_maps(first[name], second[name]):
            merged[name] = first[name]
        elif first[name] == was[name]:
            merged[name] = second[name]
        else:
            combined = (
                part.combine(was[name], first[name], second[name]) if part.combine else Combined(first[name], name)
            )
            merged[name] = combined.value
            clashes += [combined.clash] if combined.clash else []
            conflicts += [name] if part.needs_a_look or combined.clash else []

    trained, untrained = (first, second) if merged[MAPS] is first[MAPS] else (second, first)
    for name, painting in trained.items():
        if _on_other_maps(painting, untrained[name]):
            merged[name] = painting
            if untrained[name] != was[name] and MAPS not in clashes:
                clashes.append(f"the {name}, as that map was retrained")
                conflicts.append(clashes[-1])
    # A class that one side removed stays if the other has painted with it, or shown an example of it.
    names = {each.name for each in merged[CLASSES]}
    known = {each.name: each for each in first[CLASSES] + second[CLASSES]}
    shown = [each.label.class_name for each in merged[EXAMPLES].shown] if merged[EXAMPLES] else []
    used = dict.fromkeys([*merged[RECOGNITION].nodes, *shown])
    merged[CLASSES] += tuple(known[name] for name in used if name not in names)

    for recipe, parts in (recipes[1], second), (recipes[0], first):
        if merged == parts:
            return Merge(recipe, clashes, conflicts)
    return Merge(assemble(merged), clashes, conflicts)


def _on_other_maps(first: Any, second: Any) -> bool:
    """Whether these are paintings of different maps, of which only the one that goes with the merged maps can stay."""
    return isinstance(first, NodePainting) and first.map_hash != second.map_hash
