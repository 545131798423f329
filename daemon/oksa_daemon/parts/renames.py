"""Renamed classes. A recipe stores no identity for a class but its name, so a rename is told from the evidence."""

from collections.abc import Mapping
from difflib import SequenceMatcher

from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.grading import Grading
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.norms import Norms

Renames = Mapping[str, str]  # from a class's old name to its new one


def find_renames(old: Recipe, new: Recipe) -> Renames:
    """Return the classes that have a new name in their old place, where something shows that they are the same.

    That is their nodes, or on another map the rules or the learned decision having followed the name.
    """
    renames = dict(painted_renames(old.boundaries, new.boundaries))
    if old.recognition.hash != new.recognition.hash:
        for was, now in _replaced_names(old.boundaries, new.boundaries):
            if _has_followed(old.grading, new.grading, was, now):
                renames[was] = now
    return renames


def painted_renames(old: Boundaries, new: Boundaries) -> Renames:
    """Return the renames between two paintings of one recognition map. A class must have kept a node, if it had one."""
    if old.recognition_map != new.recognition_map or old.class_names == new.class_names:
        return {}
    before, after = old.class_names, new.class_names
    moves = {(before[was], after[now]) for was, now in zip(old.recognition, new.recognition, strict=False)}
    painted = {was for was, _ in moves}
    return {was: now for was, now in _replaced_names(old, new) if (was, now) in moves or was not in painted}


def with_renames(recipe: Recipe, renames: Renames) -> Recipe:
    """Return the recipe with its classes under their new names, in its examples, rules and learned decision too."""
    if all(renames.get(name, name) == name for name in recipe.boundaries.class_names):
        return recipe
    classes = tuple(structs.replace(each, name=renames.get(each.name, each.name)) for each in recipe.boundaries.classes)
    boundaries = structs.replace(recipe.boundaries, classes=classes)
    examples = recipe.examples and recipe.examples.renamed(renames)
    grading, norms = renamed_grading(recipe.grading, renames), recipe.norms
    if norms and examples and any(each.side_effects and each.side_effects.added for each in examples.shown):
        norms = _renamed_norms(norms, renames)
    return recipe.replace(boundaries=boundaries, examples=examples, grading=grading, norms=norms)


def _renamed_norms(norms: Norms, renames: Renames) -> Norms:
    """The norms that an example added hold only under the name of its class."""
    classes = tuple(
        structs.replace(each, name=renames.get(each.name, each.name)) if each.taught else each for each in norms.classes
    )
    colours = tuple(structs.replace(each, name=renames.get(each.name, each.name)) for each in norms.surface.colours)
    return structs.replace(norms, classes=classes, surface=structs.replace(norms.surface, colours=colours))


def renamed_grading(grading: Grading, renames: Renames) -> Grading:
    """Return rules and a learned decision that know the classes by their new names."""
    for was, now in renames.items():
        grading = grading.rename_class(was, now)
    return grading


def _replaced_names(old: Boundaries, new: Boundaries) -> list[tuple[str, str]]:
    """Pair each name that is gone with the new name that stands in its place among those that stayed."""
    before, after = old.class_names, new.class_names
    return [
        (was, now)
        for kind, *span in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        if kind == "replace"
        for was, now in zip(before[span[0] : span[1]], after[span[2] : span[3]], strict=False)
        if was not in after and now not in before
    ]


def _has_followed(old: Grading, new: Grading, was: str, now: str) -> bool:
    if old.decision and new.decision:
        read = zip(old.decision.preprocessing.class_names, new.decision.preprocessing.class_names, strict=False)
        if (was, now) in read and old.decision.selection.mean.tobytes() == new.decision.selection.mean.tobytes():
            return True
    places = {place for name, place in old.rules.named_classes() if name == was}
    return bool(places) and places == {place for name, place in new.rules.named_classes() if name == now}
