"""Boards and recipes with each kind of mistake on them."""

import cv2
from msgspec import structs

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_tools.datasets import Label
from oksa_tools.training.examples import defects_at
from tests.fastpath.grading.pieces import grading

BLUE = 30, 60, 190


def crayoned(seed, x=200, y=100, colour=BLUE):
    """A clear board with a stroke of crayon, and the box of that."""
    pixels = generate_board(seed, length=480, defects=0).pixels
    return cv2.line(pixels, (x, y), (x + 60, y + 25), colour, 9), (x - 6.0, y - 6.0, 72.0, 37.0)


def classes_at(recipe, pixels, box):
    return [each.class_name for each in defects_at(Inspector(recipe).inspect(pixels).defects, Label("", box))]


def first_label(samples, name):
    return next((each, label) for each in samples for label in each.labels if label.class_name == name)


def unnamed(recipe):
    """The recipe as training without labels leaves it: all that it finds is `defect`."""
    boundaries = structs.replace(
        recipe.boundaries,
        classes=(recipe.boundaries.classes[0], SurfaceClass("defect", "#e69f00")),
        recognition=bytes(map(bool, recipe.boundaries.recognition)),
    )
    norms = structs.replace(recipe.norms, classes=(), node_classes=b"")
    return recipe.replace(boundaries=boundaries, grading=grading(), memory=None, norms=norms)
