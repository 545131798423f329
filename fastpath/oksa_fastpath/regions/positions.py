"""Where boxes lie on a piece, whichever way the piece lies on the belt."""

import math

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, allocating_step

_SLACK = 1.5  # px by which a row of the full width may differ from it


@allocating_kernel
def locate_boxes(
    boxes: np.ndarray,
    spans: np.ndarray,
    columns: int,
    rim: float,
    fit: tuple[float, float, float, float],
    size_mm: tuple[float, float],
    pixel_size: tuple[float, float],
) -> np.ndarray:
    """Return float [boxes, 4]: each box of the image in mm, from the piece's left edge and leading end.

    `fit` is the piece's width along a row, its left edge in row 0, that edge's slope and the row of its leading end,
    in px. The edges lie `rim` px outside the spans. A box keeps its size, and is moved onto the piece if it overhangs.
    """
    (width, left, slope, leading_row), (across, along) = fit, pixel_size
    edge = _trace_left_edge(spans, columns, rim, width, left, slope)
    skew = math.atan(slope * across / along)
    cosine = math.cos(skew)
    # A sawn end is square to the edges. The border of the image, where the piece runs past it, is not.
    sine = math.sin(skew) if leading_row > 0 else 0.0
    end_column = left + slope * leading_row + width / 2
    located = np.empty((len(boxes), 4))
    for index in range(len(boxes)):
        column, row = boxes[index, 0] + boxes[index, 2] / 2, boxes[index, 1] + boxes[index, 3] / 2
        x = (column - edge[min(max(int(row), 0), len(edge) - 1)]) * across * cosine
        y = (row - leading_row) * along * (cosine if sine else 1 / cosine) + (column - end_column) * across * sine
        for axis, middle in enumerate((x, y)):
            size = boxes[index, axis + 2] * pixel_size[axis]
            located[index, axis] = round(1000 * max(min(middle - size / 2, size_mm[axis] - size), 0)) / 1000
            located[index, axis + 2] = round(1000 * size) / 1000
    return located


@allocating_step
def _trace_left_edge(
    spans: np.ndarray, columns: int, rim: float, width: float, left: float, slope: float
) -> np.ndarray:
    """Return the column of the left edge in each row. It follows a bowed piece, and runs straight past wane."""
    edge = np.empty(len(spans))
    last_full, last_left = -1, left  # the latest row of the full width, and its edge less the slope
    for y in range(len(spans) + 1):
        own_left = last_left
        if y < len(spans):
            start, end = max(spans[y, 0] - rim, 0), min(spans[y, 1] + rim, columns)
            if abs(end - start - width) > _SLACK:
                continue
            edge[y], own_left = start, start - slope * y
        for row in range(last_full + 1, y):
            share = (row - last_full) / (y - last_full) if last_full >= 0 else 1.0
            edge[row] = last_left + share * (own_left - last_left) + slope * row
            if spans[row, 1]:  # One of the row's own edges is as far out as the full width allows.
                by_left, by_right = max(spans[row, 0] - rim, 0), min(spans[row, 1] + rim, columns) - width
                edge[row] = min(max(edge[row], min(by_left, by_right)), max(by_left, by_right))
        last_full, last_left = y, own_left
    return edge
