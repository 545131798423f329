"""Puts a generated board together from wood, defects and belt."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from oksa_daemon.boards.flaws import KINDS, Flaw, Knot, Window
from oksa_daemon.boards.noise import clouds, wander
from oksa_daemon.boards.wood import saw
from oksa_fastpath.result import PixelSize

CLASSES = [kind.name for kind in KINDS]
PIXEL_SIZE = PixelSize(0.3, 0.3)
PIXELS_PER_DEFECT = 200_000

_BELT = np.array([18, 23, 24], np.float32)
_CLEARANCE = 28  # px between defects, so that each is one of its own
_ATTEMPTS = 20


@dataclass(frozen=True)
class TrueDefect:
    """A defect that was drawn. `bbox` is (x, y, width, height) and `polygon` holds (x, y) points, all in px."""

    class_name: str
    bbox: tuple[int, int, int, int]
    polygon: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class GeneratedBoard:
    """A drawn image of a board, and its true defects from the leading end on."""

    pixels: np.ndarray  # uint8 [length, width, 3], RGB, with the belt at both sides
    defects: list[TrueDefect]


def generate_board(
    seed: int | Sequence[int], width: int = 640, length: int = 960, defects: float | None = None
) -> GeneratedBoard:
    """Draw a board of `width` x `length` px. The same arguments give the same board.

    `defects` is the mean number of defects: 0 gives clear wood, and None gives one for each PIXELS_PER_DEFECT.
    """
    random = np.random.default_rng(seed)
    margins = random.uniform(0.045, 0.085, 2) * width
    count = random.poisson(width * length / PIXELS_PER_DEFECT if defects is None else defects)
    flaws = _scatter(random, count, margins[0], width - margins[1], length)
    pixels = saw(random, length, width, [flaw for flaw in flaws if isinstance(flaw, Knot)])
    truth = [_outline(flaw.name, *flaw.paint(pixels, random)) for flaw in flaws]
    _cover_with_belt(random, pixels, margins[0])
    _cover_with_belt(random, pixels[:, ::-1], margins[1])
    noise = np.frombuffer(random.bytes(pixels.size), np.uint8).reshape(pixels.shape) & 3  # the sensor's
    return GeneratedBoard(cv2.add(pixels, noise), sorted(truth, key=lambda defect: defect.bbox[1]))


def _scatter(random: np.random.Generator, count: int, left: float, right: float, length: int) -> list[Flaw]:
    """Place defects between the columns `left` and `right`, apart from each other. There may be room for fewer."""
    flaws: list[Flaw] = []
    taken = np.full((count, 4), np.inf)  # x, y, and the room needed each way
    taken[:, 2:] = 0
    for kind in (KINDS[index] for index in random.choice(len(KINDS), count, p=[kind.share for kind in KINDS])):
        for _ in range(_ATTEMPTS):
            half_width = random.uniform(*kind.half_widths)
            half_length = half_width * random.uniform(*kind.stretches)
            room = np.array([1.5 * half_width + 4, 1.15 * half_length])
            low, high = np.add((left, 0), room), np.subtract((right, length), room)
            if (low > high).any():
                continue
            centre = random.uniform(low, high)
            if (np.abs(taken[:, :2] - centre) > taken[:, 2:] + room + _CLEARANCE).any(axis=1).all():
                taken[len(flaws)] = *centre, *room
                flaws.append(kind(float(centre[0]), float(centre[1]), half_width, half_length))
                break
    return flaws


def _outline(name: str, window: Window, covered: np.ndarray) -> TrueDefect:
    origin = window[1].start, window[0].start
    contours, _ = cv2.findContours(covered.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
    contour = max(contours, key=len)
    return TrueDefect(name, cv2.boundingRect(contour), tuple((x, y) for x, y in contour[:, 0].tolist()))


def _cover_with_belt(random: np.random.Generator, pixels: np.ndarray, margin: float) -> None:
    """Paint belt over the left `margin` px, up to the board's slightly uneven and rounded edge."""
    side = pixels[:, : int(margin) + 8]
    edge = margin + (0.9 * wander(random, len(side), 300) + 0.25 * wander(random, len(side), 5))[:, None]
    wood = ((np.arange(side.shape[1], dtype=np.float32) - edge) / 3).clip(0, 1)[..., None]
    wear = 1 + 0.14 * clouds(random, side.shape, 400, 5) + 0.1 * clouds(random, side.shape, 3, 3)
    side[:] = (side * wood + _BELT * wear[..., None] * (1 - wood)).clip(0, 255)
