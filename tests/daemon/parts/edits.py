"""The changes that people make to a recipe, each to one part."""

from msgspec import structs

from oksa_daemon.parts import with_renames
from oksa_fastpath.recipe.boundaries import SurfaceClass


def with_boundaries(recipe, **changes):
    return recipe.replace(boundaries=structs.replace(recipe.boundaries, **changes))


def painted(recipe, *nodes, step=1, on="detection"):
    """Each of the nodes gets the next zone or class, or the one `step` further."""
    values, count = (
        bytearray(getattr(recipe.boundaries, on)),
        3 if on == "detection" else len(recipe.boundaries.classes),
    )
    for node in nodes:
        values[node] = (values[node] + step) % count
    return with_boundaries(recipe, **{on: bytes(values)})


def retitled(recipe, title):
    return recipe.replace(grading=recipe.grading.with_rules(structs.replace(recipe.grading.rules, title=title)))


def retrained(recipe, number=1, on="detection"):
    remade = structs.replace(getattr(recipe, on), hits=getattr(recipe, on).hits + number)
    return recipe.replace(**{on: remade}, boundaries=structs.replace(recipe.boundaries, **{f"{on}_map": remade.hash}))


def trained_anew(recipe, number=1):
    """As by `oksa train`: both maps are new, and there is no learned decision."""
    recipe = retrained(retrained(recipe, number), number, "recognition")
    return recipe.replace(grading=recipe.grading.with_decision(None))


def renamed(recipe, name, index=1):
    return with_renames(recipe, {recipe.boundaries.class_names[index]: name})


def with_class(recipe, name):
    return with_boundaries(recipe, classes=(*recipe.boundaries.classes, SurfaceClass(name, "#123456")))


def without_class(recipe, index=1):
    """Its nodes go to the class that takes its number."""
    classes, nodes = recipe.boundaries.classes, recipe.boundaries.recognition
    return with_boundaries(
        recipe, classes=classes[:index] + classes[index + 1 :], recognition=bytes(n - (n > index) for n in nodes)
    )
