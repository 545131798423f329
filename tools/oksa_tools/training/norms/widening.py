"""Teaches the norms from one example, which takes no training and no other image."""

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.stain import StainFinder
from oksa_fastpath.recipe.norms import PieceColour, SurfaceNorms
from oksa_fastpath.regions.readings import STRETCH
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Label
from oksa_tools.training.norms.classes import class_norms, measure_defect
from oksa_tools.training.norms.faces import FaceSource, ReadFace
from oksa_tools.training.norms.limits import piece_colour
from oksa_tools.training.norms.surface import distances_from

_SOUND_REACH = 1.5  # steps from an example's looks that become sound too
_WHOLE_WIDTH = 0.6  # of the piece. An example that is wider shows the colour of the piece itself.


def widen_norms(recipe: Recipe, image: np.ndarray, example: Label) -> Recipe:
    """Return the recipe with norms that take in an outline on an image, as SOUND or as one of the recipe's classes.

    Its like is then no longer `unknown`. The checks name it as the class, or leave it to the maps if it is sound.
    A recipe without norms has no such checks, and is returned as it is.
    """
    if example.class_name not in recipe.boundaries.class_names:
        raise OksaError(f"the recipe has no class '{example.class_name}'; add it first")
    if (norms := recipe.norms) is None:
        return recipe
    source = FaceSource(recipe.belt, recipe.channels, norms.surface.table)
    face = source.read(image)
    shown = measure_defect(source, face, face.looks(), example)
    if not shown.looks.size:
        raise OksaError("the example does not lie on the piece")
    if colour := _new_colour(norms.surface, face, example):
        surface = structs.replace(norms.surface, colours=(*norms.surface.colours, colour))
        return recipe.replace(norms=structs.replace(norms, surface=surface))
    if example.class_name != SOUND:
        taught = class_norms([example], [shown], len(image), taught=True)
        return recipe.replace(norms=structs.replace(norms, classes=(*norms.classes, taught)))
    surface = structs.replace(norms.surface, table=norms.surface.table * (distances_from(shown.looks) > _SOUND_REACH))
    return recipe.replace(norms=structs.replace(norms, surface=surface))


def _new_colour(surface: SurfaceNorms, face: ReadFace, example: Label) -> PieceColour | None:
    """Return the example's colour if it spans the piece, and the piece's colour there is not yet of its class."""
    _, y, width, length = example.bbox
    lights = face.readings.lights[max(int(y), 0) // STRETCH : int(y + length - 1) // STRETCH + 1]
    names = StainFinder(surface.colours, [each.name for each in surface.colours]).name_stretches(lights)
    new = [name not in (SOUND, example.class_name) for name in names]
    if not any(new) or width < _WHOLE_WIDTH * np.diff(face.image.spans).max():
        return None
    return piece_colour(example.class_name, lights[new], images=9)  # with the margin of a few pieces
