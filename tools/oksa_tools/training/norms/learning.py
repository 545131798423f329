"""Adds norms to a recipe. They depend on neither its features nor its maps, and only those of the classes on labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from oksa_daemon.parts.renames import painted_renames
from oksa_fastpath import Recipe
from oksa_fastpath.recipe.norms import ClassNorms, Norms
from oksa_fastpath.storage import content_hash
from oksa_tools.datasets import Sample
from oksa_tools.training.norms.classes import learn_classes
from oksa_tools.training.norms.faces import FaceSource
from oksa_tools.training.norms.limits import image_norms, measure_face, piece_colours, shape_norms
from oksa_tools.training.norms.surface import learn_surface
from oksa_tools.training.passes import Passes, spread_over

_MOST_IMAGES, _MOST_PIXELS = 700, 400 << 20
_MOST_NORMS = 254  # of classes, since a node names its own in a byte
_TINTS = 100  # tinted copies of the images in all, and at least one of each


def with_norms(recipe: Recipe, samples: list[Sample], passes: Passes) -> Recipe:
    """Return the recipe with norms from these images, in place of any that it had."""
    width, rows = np.median([sample.size() for sample in spread_over(samples, 20)], axis=0)
    some = spread_over(samples, int(np.clip(_MOST_PIXELS / (width * rows), 20, _MOST_IMAGES)))
    source = FaceSource(recipe.belt, recipe.channels)
    aspect = recipe.pixel_size.along / recipe.pixel_size.across if recipe.pixel_size else 1.0
    tints = min(-(-_TINTS // len(some)), 8)
    faces = list(passes.run("Measuring the images", partial(measure_face, source, aspect, tints), some))
    shown = [face for face in faces if face.width] or faces
    colours = piece_colours(shown) if recipe.channels == 3 else ()
    surface = learn_surface(source, some, [face.looks for face in faces], float(width), colours, passes)
    names = recipe.boundaries.class_names
    classes = learn_classes(replace(source, table=surface.table), samples, names[1:], float(rows), passes)
    norms = Norms(
        image=image_norms(shown),
        shape=shape_norms(shown, aspect) if recipe.belt else None,
        surface=surface,
        classes=classes,
        **_by_node(recipe, classes),
    )
    return recipe.replace(norms=norms)


def with_inherited_norms(recipe: Recipe, start: Recipe, samples: list[Sample], passes: Passes) -> Recipe:
    """Return a recipe that learned on from `start` with that one's norms, and those of the labels in its new images."""
    assert start.norms
    source, names = FaceSource(recipe.belt, recipe.channels, start.norms.surface.table), recipe.boundaries.class_names
    rows = float(np.median([sample.size()[1] for sample in spread_over(samples, 20)])) if samples else 1.0
    renames = painted_renames(start.memory.boundaries, start.boundaries) if start.memory else {}
    old = [structs.replace(each, name=renames.get(each.name, each.name)) for each in start.norms.classes]
    # A class needs to suit only one of its norms, so the new ones can only widen it. Past a limit, the middle ones go.
    classes = [each for each in (*old, *learn_classes(source, samples, names[1:], rows, passes)) if each.name in names]
    classes = list({content_hash(each): each for each in classes}.values())
    classes = classes[: _MOST_NORMS // 2] + classes[_MOST_NORMS // 2 :][-_MOST_NORMS // 2 :]
    return recipe.replace(norms=structs.replace(start.norms, classes=tuple(classes), **_by_node(recipe, classes)))


def _by_node(recipe: Recipe, classes: Sequence[ClassNorms]) -> dict[str, Any]:
    """Return the fields of `Norms` that give each recognition node the first norms of its class."""
    names, numbers = (
        recipe.boundaries.class_names,
        {each.name: number for number, each in reversed(list(enumerate(classes, 1)))},
    )
    by_node = bytes(numbers.get(names[index], 0) for index in recipe.boundaries.recognition)
    return {"recognition_map": recipe.recognition.hash, "node_classes": by_node}
