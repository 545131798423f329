"""Generates machined workpieces with pores, scratches and harmless spots, and their contrast images.

The paper (6.1) gives the size of its artificial sets and the style of their rules. The workpieces are our own. They
and their rules were fixed before any classifier ran, and the manual's figures rest on them, so they are not retuned.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from oksa_fastpath.decision.pieces.descriptors import describe_box
from oksa_fastpath.grading import Grading, grade, load_rules
from oksa_fastpath.kernels.compiled import kernel
from oksa_fastpath.result import Defect, Face

SIDE_MM = 16.0
PIXEL_MM = 0.1
SEGMENTATION_LEVEL = 20  # grey levels; the noise has a deviation of 5
_SIDE = round(SIDE_MM / PIXEL_MM)


class Spot(NamedTuple):
    """One pore, scratch, stain or speck of dust, as an ellipse. Its centre and its whole axes are in mm."""

    kind: str
    x: float
    y: float
    major: float
    minor: float
    angle: float  # of the major axis from x, in radians
    contrast: float  # grey levels

    def defect(self) -> Defect:
        """Return the spot as a perfect inspector would report it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        width, length = math.hypot(self.major * cos, self.minor * sin), math.hypot(self.major * sin, self.minor * cos)
        box = self.x - width / 2, self.y - length / 2, width, length
        area = math.pi * self.major * self.minor / 4
        return Defect(class_name=self.kind, bbox=(0, 0, 0, 0), bbox_mm=box, area_mm2=area, node=0)


def labelling_rules(name: str) -> Grading:
    """Return the rules in `rules/NAME.toml`, which label the workpieces."""
    return Grading(rules=load_rules(Path(__file__).with_name("rules") / f"{name}.toml"))


def is_bad(spots: list[Spot], rules: Grading) -> bool:
    """Tell whether the rules reject a workpiece by its true geometry, which no classifier sees."""
    face = Face(defects=[spot.defect() for spot in spots], width_mm=SIDE_MM, length_mm=SIDE_MM)
    return not grade(rules, [face], "").accept


def draw_workpiece(random: np.random.Generator) -> list[Spot]:
    """Return the spots of a random workpiece. They lie inside it, and at least 0.5 mm apart."""
    spots: list[Spot] = []
    for spot in _candidates(random):
        inside = min(spot.x, spot.y, SIDE_MM - spot.x, SIDE_MM - spot.y) > spot.major / 2
        if inside and all(_apart(spot, other) for other in spots):
            spots.append(spot)
    return spots


def _apart(a: Spot, b: Spot) -> bool:
    return math.dist((a.x, a.y), (b.x, b.y)) > (a.major + b.major) / 2 + 0.5


def _candidates(random: np.random.Generator) -> Iterator[Spot]:
    def spot(kind: str, x: float, y: float, median_mm: float, contrast: tuple[int, int]) -> Spot:
        major = min(5.0, median_mm * math.exp(0.4 * random.standard_normal()))
        minor = min(major, random.uniform(0.2, 0.3)) if kind == "scratch" else major * random.uniform(0.7, 1)
        return Spot(kind, x, y, major, minor, random.uniform(0, math.pi), random.uniform(*contrast))

    if random.random() < 0.3:  # a nest of pores
        centre = random.uniform(3, SIDE_MM - 3, 2)
        for x, y in random.normal(centre, 1.6, (random.integers(4, 10), 2)).tolist():
            yield spot("pore", x, y, 0.85, (120, 240))
    for kind, mean_count, median_mm, contrast in (
        ("pore", 3.0, 0.8, (120, 240)),
        ("scratch", 1.2, 1.8, (100, 200)),
        ("stain", 1.5, 2.0, (35, 70)),
        ("dust", 2.0, 0.25, (60, 160)),
    ):
        for x, y in random.uniform(0, SIDE_MM, (random.poisson(mean_count), 2)).tolist():
            yield spot(kind, x, y, median_mm, contrast)


def contrast_image(spots: list[Spot], random: np.random.Generator) -> np.ndarray:
    """Return a blurred and noisy image of the spots, uint8 [160, 160]. Sound surface is near 0."""
    image = np.zeros((_SIDE, _SIDE), np.float32)
    for spot in spots:
        in_pixels = [value / PIXEL_MM for value in (spot.x, spot.y, spot.major, spot.minor)]
        _paint(image, *in_pixels, spot.angle, spot.contrast)
    noise = random.standard_normal(image.shape, np.float32) * 5
    return cv2.convertScaleAbs(cv2.GaussianBlur(image, (5, 5), 0.7) + noise)


@kernel
def _paint(image: np.ndarray, x: float, y: float, major: float, minor: float, angle: float, contrast: float) -> None:
    """Add the contrast where (a / major)^2 + (b / minor)^2 < 1/4 along the axes a and b, at 3 x 3 points a pixel."""
    cos, sin, radius = math.cos(angle), math.sin(angle), major / 2 + 1
    for row in range(max(0, int(y - radius)), min(_SIDE, int(y + radius) + 1)):
        for column in range(max(0, int(x - radius)), min(_SIDE, int(x + radius) + 1)):
            for point in range(9):
                u, v = column + (point % 3 + 0.5) / 3 - x, row + (point // 3 + 0.5) / 3 - y
                a, b = (u * cos + v * sin) / major, (v * cos - u * sin) / minor
                if a * a + b * b < 0.25:
                    image[row, column] += contrast / 9


def segment(image: np.ndarray) -> Face:
    """Return the regions of a contrast image, described as the inspector describes defects. They have no class."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((image > SEGMENTATION_LEVEL).view(np.uint8))
    pixels, defects = image[..., None], []
    for label, (x, y, width, height, area) in enumerate(boxes.tolist()):
        if label and area >= 3:
            mask = labels[y : y + height, x : x + width] == label
            defect = Defect(
                class_name="region",
                bbox=(x, y, width, height),
                bbox_mm=(x * PIXEL_MM, y * PIXEL_MM, width * PIXEL_MM, height * PIXEL_MM),
                area_mm2=area * PIXEL_MM**2,
                node=0,
                descriptors=describe_box(pixels, x, y, width, height, mask, PIXEL_MM, PIXEL_MM, False).tobytes(),
            )
            defects.append(defect)
    return Face(defects=defects, width_mm=SIDE_MM, length_mm=SIDE_MM)


def generate_set(number: int, size: int) -> Iterator[tuple[Face, bool]]:
    """Yield each workpiece of set 1 to 5 as its segmented face, and whether it is bad. Half of them are."""
    rules, random = labelling_rules(str(number)), np.random.default_rng(number)
    waiting: dict[bool, list[list[Spot]]] = {False: [], True: []}
    for bad in random.permutation(np.arange(size) % 2 == 1).tolist():
        while not waiting[bad]:
            spots = draw_workpiece(random)
            waiting[is_bad(spots, rules)].append(spots)
        yield segment(contrast_image(waiting[bad].pop(), random)), bad
