"""COCO's run-length masks to polygons."""

import numpy as np

from oksa_fastpath.images import MAX_PIXELS
from oksa_tools.datasets.dataset import Box, Polygon, pairs


def trace_runs(counts: list[int] | str, height: int, width: int) -> tuple[Box | None, tuple[Polygon, ...]]:
    """Return a mask's box and outlines in px, with holes filled. Runs alternate background and object, down the
    columns.
    """
    import cv2

    runs = _unpack(counts) if isinstance(counts, str) else counts
    if min(height, width, *runs) < 0 or sum(runs) != height * width or height * width > MAX_PIXELS:
        raise ValueError("the run lengths of the mask do not add up to its size")
    mask = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height)
    if not mask.any():
        return None, ()
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    y, x, box_height, box_width = cv2.boundingRect(mask)  # the mask lies transposed
    return (x, y, box_width, box_height), tuple(pairs(contour[..., ::-1].ravel().tolist()) for contour in contours)


def _unpack(text: str) -> list[int]:
    """Signed numbers in groups of 5 bits, a character each; from the fourth on, relative to the run two before."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - 48
        if not 0 <= group < 64 or shift > 40:
            raise ValueError("the run lengths of the mask are garbled")
        value |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20:
            if group & 0x10:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
