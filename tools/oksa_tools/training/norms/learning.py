"""Adds norms to a recipe. They depend on neither its features nor its maps, and only those of the classes on labels."""

from dataclasses import replace
from functools import partial

import numpy as np

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.norms import Norms
from oksa_tools.datasets import Sample
from oksa_tools.training.norms.classes import learn_classes
from oksa_tools.training.norms.faces import FaceSource
from oksa_tools.training.norms.limits import image_norms, measure_face, piece_colours, shape_norms
from oksa_tools.training.norms.surface import learn_surface
from oksa_tools.training.passes import Passes, spread_over

_MOST_IMAGES, _MOST_PIXELS = 700, 400 << 20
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
    numbers = {each.name: number for number, each in enumerate(classes, 1)}
    norms = Norms(
        image=image_norms(shown),
        shape=shape_norms(shown, aspect) if recipe.belt else None,
        surface=surface,
        classes=classes,
        recognition_map=recipe.recognition.hash,
        node_classes=bytes(numbers.get(names[index], 0) for index in recipe.boundaries.recognition),
    )
    return recipe.replace(norms=norms)
