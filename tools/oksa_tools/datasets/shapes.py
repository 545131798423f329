"""The shapes that labelling tools draw, as labels in px. Angles are in degrees, clockwise as the image is seen."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from oksa_fastpath.images import MAX_PIXELS
from oksa_fastpath.recipe.labels import Box, Label, Polygon
from oksa_tools.datasets.dataset import bounds, pairs

Point = tuple[float, float]

STROKE_PX = 10  # the width that a line or a point gets, as in labelme's own masks
_ELLIPSE_CORNERS = 32


def outlined(name: str, polygons: Sequence[Polygon]) -> Label:
    """Return a label of polygons."""
    if not any(polygons):
        raise ValueError("the shape has no points")
    return Label(name, bounds(tuple(polygons)), tuple(polygons))


def rectangle(name: str, box: Box, degrees: float = 0, pivot: Point | None = None) -> Label:
    """Return a box, which is turned about `pivot`, or else about its centre."""
    if degrees % 360 == 0:
        return Label(name, box)
    x, y, width, height = box
    return outlined(name, [_turned(_corners(box), degrees, pivot or (x + width / 2, y + height / 2))])


def between(left: float, top: float, right: float, bottom: float) -> Box:
    """Return the box with these sides."""
    return left, top, right - left, bottom - top


def ellipse(name: str, centre: Point, radii: Point, degrees: float = 0) -> Label:
    """Return an ellipse, which is turned about its centre."""
    angles = [2 * math.pi * corner / _ELLIPSE_CORNERS for corner in range(_ELLIPSE_CORNERS)]
    points = [(centre[0] + radii[0] * math.cos(angle), centre[1] + radii[1] * math.sin(angle)) for angle in angles]
    return outlined(name, [_turned(points, degrees, centre)])


def stroke(name: str, points: Polygon) -> Label:
    """Return a line through the points, or a dot if there is only one, STROKE_PX wide."""
    radius = STROKE_PX / 2
    if len(points) == 1:
        return ellipse(name, points[0], (radius, radius))
    pieces: list[Polygon] = []
    for start, end in pairwise(points):
        degrees = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
        left, right, y = start[0] - radius, start[0] + math.dist(start, end) + radius, start[1]
        corners = (left, y - radius), (right, y - radius), (right, y + radius), (left, y + radius)
        pieces.append(_turned(corners, degrees, start))
    return outlined(name, pieces)


def regions(name: str, mask: np.ndarray, origin: tuple[int, int] = (0, 0)) -> list[Label]:
    """Return a label for each connected region of a mask, with its holes filled. `origin` is the mask's (x, y)."""
    import cv2

    if not mask.size:
        return []
    pixels = np.ascontiguousarray(mask != 0).view(np.uint8)
    contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    labels = []
    for contour in reversed(contours):  # OpenCV lists them from the bottom up
        points = pairs(contour.ravel().tolist())
        labels.append(Label(name, cv2.boundingRect(contour), (points if len(points) > 2 else points * 3,)))
    return labels


def joined(labels: Sequence[Label]) -> Label | None:
    """Return one label of all the parts, named as the first, or None if there is no part."""
    if len(labels) < 2:
        return labels[0] if labels else None
    frames = [_corners(label.bbox) for label in labels]
    polygons = [each for label, frame in zip(labels, frames, strict=True) for each in label.polygons or (frame,)]
    return Label(labels[0].class_name, bounds(tuple(frames)), tuple(polygons))


def mask_of_runs(runs: Sequence[int], rows: int, columns: int) -> np.ndarray:
    """Return uint8 [rows, columns] from the lengths of runs along the rows, of background and object in turn."""
    if min(rows, columns, *runs) < 0 or sum(runs) != rows * columns or rows * columns > MAX_PIXELS:
        raise ValueError("the run lengths of the mask do not add up to its size")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(rows, columns)


def shared_area(first: Box, second: Box) -> float:
    """Return the area in px that two boxes have in common."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0) * max(height, 0)


def box_fit(first: Box, second: Box) -> float:
    """Return the intersection over union of two boxes."""
    shared = shared_area(first, second)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)


def _corners(box: Box) -> Polygon:
    x, y, width, height = box
    return (x, y), (x + width, y), (x + width, y + height), (x, y + height)


def _turned(points: Sequence[Point], degrees: float, pivot: Point) -> Polygon:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - pivot[0], y - pivot[1]) for x, y in points]
    return tuple(
        (round(pivot[0] + cosine * x - sine * y, 6), round(pivot[1] + sine * x + cosine * y, 6)) for x, y in offsets
    )
