"""How well the width, the length and the wane of boards are measured when they lie askew."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from oksa_daemon.boards import PIXEL_SIZE, generate_board
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.result import MISSING
from oksa_tools.tables import Row

_IMAGE_WIDTH, _MM = 640, PIXEL_SIZE.across  # as in the generated boards, whose pixels are square
_BELT_ROWS = 80  # before and after the board
_MOST_DRIFT_MM = 20  # across the belt, from one end of a board to the other
_MOST_WANE_MM = 15
_LEAST_WANE_MM = 1  # Wane's length is that of the stretch in which it is deeper.


class LaidBoard(NamedTuple):
    """A board on the belt, and its true sizes in mm."""

    pixels: np.ndarray
    width_mm: float
    length_mm: float
    wane_depths_mm: np.ndarray  # for each row of the board


def size_rows(recipe: Recipe, boards: int) -> list[Row]:
    """Return the errors on boards of each kind, for a recipe that was trained on generated boards."""
    inspector = Inspector(recipe, PIXEL_SIZE)
    rows: list[Row] = []
    kinds = {"straight": (False, False), "askew": (True, False), "wane": (False, True), "askew, wane": (True, True)}
    for kind, (askew, wane) in kinds.items():
        errors, wane_errors = [], []
        for board in (lay_board(seed, askew, wane) for seed in range(boards)):
            result = inspector.inspect(board.pixels)
            if result.width_mm and result.length_mm:
                errors.append((result.width_mm - board.width_mm, 100 * (result.length_mm / board.length_mm - 1)))
            if found := [each.bbox_mm for each in result.defects if each.class_name == MISSING]:
                depth, length = max(box[2] for box in found), max(box[3] for box in found)
                true_length = np.count_nonzero(board.wane_depths_mm > _LEAST_WANE_MM) * _MM
                wane_errors.append((depth - board.wane_depths_mm.max(), length - true_length))
        rows.append(
            {"boards": kind, "inspected": len(errors), **_greatest(errors, "width, mm", "length, %")}
            | {"wane found": len(wane_errors), **_greatest(wane_errors, "its depth, mm", "its length, mm")}
        )
    return rows


def _greatest(errors: Sequence[tuple[float, float]], *names: str) -> Row:
    return dict(zip(names, np.abs(errors).max(axis=0).tolist() if errors else (None, None), strict=True))


def lay_board(seed: int, askew: bool, wane: bool) -> LaidBoard:
    """Saw a board of 148 to 165 by 600 to 1,500 mm out of a generated one, and lay it on the belt."""
    random = np.random.default_rng(seed)
    width, length = round(random.uniform(148, 165) / _MM), round(random.uniform(600, 1500) / _MM)
    drawn = generate_board([seed, 1], width=720, length=length).pixels
    wood, belt = drawn[:, 90 : 90 + width], drawn[:, :20].mean(axis=(0, 1))
    covered, lacking = np.ones((length, width), np.float32), np.zeros(length)
    if wane:  # It tapers to both sides of its deepest place, which may lie at an end.
        depth, reach = random.uniform(5, _MOST_WANE_MM) / _MM, random.uniform(0.1, 0.25) * length
        lacking = depth * (1 - np.square((np.arange(length) - random.uniform(0, length)) / reach)).clip(0)
        covered = (np.arange(width) + 1 - lacking[:, None]).clip(0, 1)[:, :: random.choice([-1, 1])].astype(np.float32)
    degrees = math.degrees(math.asin(random.uniform(-1, 1) * _MOST_DRIFT_MM / _MM / length)) if askew else 0
    size = _IMAGE_WIDTH, length + 2 * _BELT_ROWS
    turn = cv2.getRotationMatrix2D((width / 2, length / 2), degrees, 1)
    turn[:, 2] += (size[0] - width) / 2, _BELT_ROWS
    share = cv2.warpAffine(covered, turn, size)[..., None]
    belt = belt + random.integers(-2, 3, (*share.shape[:2], 3), np.int8)  # The wood has the sensor's noise already.
    pixels = cv2.warpAffine(wood, turn, size, borderMode=cv2.BORDER_REPLICATE) * share + belt * (1 - share)
    return LaidBoard(pixels.round().clip(0, 255).astype(np.uint8), width * _MM, length * _MM, lacking * _MM)
