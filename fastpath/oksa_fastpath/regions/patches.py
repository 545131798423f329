"""Patches: connected squares that tally spots of one kind. They are what the surface shows that training did not."""

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_fastpath.regions.boxes import REACH
from oksa_fastpath.regions.looks import SPOT_ROWS
from oksa_fastpath.regions.probes import SPOT
from oksa_fastpath.regions.readings import KINDS, RARE, SQUARE_ROWS, STRETCH, very_belt
from oksa_fastpath.regions.region import PixelBox
from oksa_fastpath.regions.silhouette import is_belt

NO_CLASS = -1
_LEAST_TALLY = 2, 4, 6  # by kind, for a square to belong to a patch


@allocating_kernel
def find_patches(
    tallies: np.ndarray, limits: tuple[float, float, float]
) -> list[tuple[int, float, int, int, int, int]]:
    """Return the kind, the amount, and the left, top, right and bottom in squares, of each patch over its kind's limit.

    The amount is the sum of its tallies. That of a longer patch is taken for a STRETCH of it, so that a limit that was
    learned on short images holds for a whole board.
    """
    rows, columns = tallies.shape
    flat = tallies.reshape(-1)
    seen, stack = np.zeros(len(flat), np.uint8), np.empty(len(flat), np.int32)
    patches = [(0, 0.0, 0, 0, 0, 0) for _ in range(0)]
    for start in range(len(flat)):
        for kind in range(KINDS if flat[start] & 0xFCFCFE else 0):
            if (flat[start] >> 8 * kind) & 0xFF < _LEAST_TALLY[kind] or seen[start] & 1 << kind:
                continue
            seen[start] |= 1 << kind
            left, top, right, bottom, amount = columns, start // columns, 0, 0, 0
            stack[0], depth = start, 1
            while depth:
                depth -= 1
                row, column = divmod(stack[depth], columns)
                left, right, bottom = min(left, column), max(right, column + 1), max(bottom, row + 1)
                amount += (flat[stack[depth]] >> 8 * kind) & 0xFF
                for y in range(max(row - 1, 0), min(row + 2, rows)):
                    for at in range(y * columns + max(column - 1, 0), y * columns + min(column + 2, columns)):
                        if (flat[at] >> 8 * kind) & 0xFF >= _LEAST_TALLY[kind] and not seen[at] & 1 << kind:
                            seen[at] |= 1 << kind
                            stack[depth] = at
                            depth += 1
            in_a_stretch = amount * min(1.0, STRETCH / ((bottom - top) * SQUARE_ROWS))
            if in_a_stretch > limits[kind]:
                patches.append((kind, in_a_stretch, left, top, right, bottom))
    return patches


@allocating_kernel
def weigh_patch(
    looks: np.ndarray,
    table: np.ndarray,
    kind: int,
    patch: PixelBox,
    boxes: np.ndarray,
    strange: np.ndarray,
    most_rare: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Return the uint8 weight of each of a patch's looks that nothing explains, and their sum.

    Each of int64 `boxes` is a box in px and the number of a class, which explains the looks that are not `strange` to
    it, unless the box holds more rare ones than the class may. A box of class NO_CLASS explains all looks.
    """
    weights = np.empty(looks.shape, np.uint8)
    for k in range(looks.size):
        weights.flat[k] = table[looks.flat[k]] >> 8 * kind
    for x, y, width, length, number in boxes:
        x, y = x - patch[0], y - patch[1]
        rows = range(max((y - REACH) // SPOT_ROWS, 0), min(-((-y - length - REACH) // SPOT_ROWS), len(looks)))
        left, right = max((x - REACH) // SPOT, 0), min(-((-x - width - REACH) // SPOT), looks.shape[1])
        if kind == RARE and number != NO_CLASS:
            amount = 0
            for row in rows:
                for column in range(left, right):
                    amount += weights[row, column]
            if amount * min(1.0, STRETCH / length) > most_rare[number]:
                continue
        for row in rows:
            for column in range(left, right):
                weights[row, column] *= number != NO_CLASS and strange[number, looks[row, column]]
    amount = 0
    for weight in weights.flat:
        amount += int(weight)
    return weights, amount


@allocating_kernel
def belt_mask(
    pixels: np.ndarray, spans: np.ndarray, belt: np.ndarray, lights: np.ndarray, box: PixelBox, on_piece: bool
) -> np.ndarray:
    """Return a bool mask over a box, at most 48 cells a side: where it has the very colour of the belt.

    It counts on the piece, or else off it. `belt` is from `belt_pattern`.
    """
    (x, y, width, length), (_, columns, channels) = box, pixels.shape
    very = very_belt(belt, channels, lights[(y + length // 2) // STRETCH])
    mask = np.empty((min(length, 48), min(width, 48)), np.bool_)
    for j in range(mask.shape[1]):
        column = x + (2 * j + 1) * width // (2 * mask.shape[1])
        for i in range(mask.shape[0]):
            row = y + (2 * i + 1) * length // (2 * mask.shape[0])
            wanted = (spans[row, 0] <= column < spans[row, 1]) == on_piece
            mask[i, j] = wanted and is_belt(pixels.flat, channels, row * columns + column, very)
    return mask
