"""What the detector trains on: crops around defects, around its own recent false alarms, and from anywhere."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
import torch

from oksa_fastpath.features.learned_settings import WORKING_BLOCK
from oksa_fastpath.kernels.compiled import allocating_kernel
from oksa_tools.training.learned.lighting import relight
from oksa_tools.training.learned.pictures import Picture

_ON_DEFECTS = 0.5  # of the crops; half of the rest are on alarms
COMMON = 1e-5  # defects a pixel. Where they are rarer, more of the crops go to the sound surface.
DETECTOR_BALANCE = 0.3  # 0 draws classes as they occur, 1 each as often
_ZOOM, _STRETCH, _SLANT = 0.15, 0.1, 0.08
_ALARMS_KEPT = 3000


class Targets(NamedTuple):
    """What the detector should answer for each block of a batch."""

    cover: torch.Tensor  # the share of each quarter that is defect
    sides: torch.Tensor  # blocks from its centre to its defect's left, top, right and bottom
    classes: torch.Tensor
    weights: torch.Tensor  # 0 when sound; a defect's blocks sum to about 1, whatever its size


class Crops:
    """Draws batches of augmented crops. `variety` scales how much they are distorted."""

    def __init__(self, pictures: list[Picture], variety: float, rng: np.random.Generator) -> None:
        self._pictures, self._variety, self._rng = pictures, variety, rng
        self._defects = [(index, box) for index, picture in enumerate(pictures) for box in picture.boxes.tolist()]
        classes = np.concatenate([picture.classes for picture in pictures])
        weights = np.concatenate([np.full(len(picture.classes), picture.weight) for picture in pictures])
        self._chances = np.cumsum(weights * np.bincount(classes, weights)[classes] ** -DETECTOR_BALANCE)
        density = weights.sum() / sum(picture.owners.size for picture in pictures)
        self._on_defects = _ON_DEFECTS * min(density / COMMON, 1) ** 0.5
        self._origins: list[tuple[int, np.ndarray]] = []
        self.alarms: deque[tuple[int, float, float]] = deque(maxlen=_ALARMS_KEPT)  # picture, x, y

    def draw(self, count: int, height: int, width: int) -> tuple[torch.Tensor, Targets]:
        """Return the detector's input, float32 [count, height, width, channels], and what it should answer."""
        pixels = np.empty((count, height, width, self._pictures[0].pixels.shape[2]), np.uint8)
        grid = count, height // WORKING_BLOCK, width // WORKING_BLOCK
        cover, sides = np.zeros((2, *grid, 4), np.float32)
        classes, weights = np.zeros(grid, np.int64), np.zeros(grid, np.float32)
        self._origins = [self._place(height, width) for _ in range(count)]
        for n, (index, matrix) in enumerate(self._origins):
            picture = self._pictures[index]
            pixels[n] = _warp(picture.pixels, matrix, height, width, cv2.INTER_LINEAR).reshape(pixels[n].shape)
            if len(picture.boxes):
                owners = _warp(picture.owners, matrix, height, width, cv2.INTER_NEAREST)
                _fill_targets(owners, picture.classes, picture.areas, cover[n], sides[n], classes[n], weights[n])
        lights = np.array([self._pictures[index].light for index, _ in self._origins])
        targets = Targets(*map(torch.from_numpy, (cover, sides, classes, weights)))
        return relight(pixels, lights, self._variety, self._rng), targets

    def note_alarms(self, logits: torch.Tensor, targets: Targets) -> None:
        """Remembers where the last batch looked most like a defect without being near one."""
        near = torch.nn.functional.max_pool2d(targets.weights, 5, 1, 2) > 0
        worst, places = logits.masked_fill(near, -9).flatten(1).max(dim=1)
        for (index, matrix), logit, place in zip(self._origins, worst.tolist(), places.tolist(), strict=True):
            # Not every time, or a few defects that nobody labelled would take over.
            if logit > -1.5 and self._rng.random() < 0.7:
                row, column = divmod(place, logits.shape[2])
                x, y = (matrix @ ((column + 0.5) * WORKING_BLOCK, (row + 0.5) * WORKING_BLOCK, 1)).tolist()
                self.alarms.append((index, x, y))

    def _place(self, height: int, width: int) -> tuple[int, np.ndarray]:
        """A picture, and the matrix from the crop's pixels to its own."""
        kind, which, across, along, *by_axis = self._rng.random(8).tolist()
        zoom, stretch_x, stretch_y, slant = (self._variety * self._rng.uniform(-1, 1, 4)).tolist()
        if kind < self._on_defects:
            index, (x, y, w, h) = self._defects[np.searchsorted(self._chances, which * self._chances[-1])]
            x, y = x + across * w, y + along * h
        elif kind < (1 + self._on_defects) / 2 and len(self.alarms) > 100:
            index, x, y = self.alarms[int(which * len(self.alarms))]
        else:
            index = int(which * len(self._pictures))
            x, y = across * self._pictures[index].owners.shape[1], along * self._pictures[index].owners.shape[0]
        rows, columns = self._pictures[index].owners.shape
        x, step_x = _fit(x, width, columns, zoom * _ZOOM + stretch_x * _STRETCH, *by_axis[:2])
        y, step_y = _fit(y, height, rows, zoom * _ZOOM + stretch_y * _STRETCH, *by_axis[2:])
        slant *= _SLANT
        x -= step_x * (width - 1) / 2 + slant * (height - 1) / 2
        return index, np.array([[step_x, slant, x], [0, step_y, y - step_y * (height - 1) / 2]])


def _fit(at: float, length: int, room: int, log_step: float, shift: float, mirror: float) -> tuple[float, float]:
    """Along one axis, the centre and pixel step of a crop that holds `at`. The last two are random, from 0 to 1."""
    step = min(math.exp(log_step), max(room / length, 0.75))
    span = step * length
    centre = min(max(at + 0.6 * (shift - 0.5) * span, span / 2), room - span / 2) - 0.5
    return centre, -step if mirror < 0.5 else step


def _warp(image: np.ndarray, matrix: np.ndarray, height: int, width: int, interpolation: int) -> np.ndarray:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


@allocating_kernel
def _fill_targets(
    owners: np.ndarray,
    defect_classes: np.ndarray,
    areas: np.ndarray,
    cover: np.ndarray,
    sides: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
) -> None:
    bounds, smallest = np.full((len(areas) + 1, 4), -1e9), np.zeros(classes.shape, np.int64)
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            number = np.int64(owners[y, x])
            if number:
                for side, outward in enumerate((-x, -y, x + 1, y + 1)):
                    bounds[number, side] = max(bounds[number, side], outward / WORKING_BLOCK)
                cover[
                    y // WORKING_BLOCK, x // WORKING_BLOCK, 2 * y // WORKING_BLOCK % 2 * 2 + 2 * x // WORKING_BLOCK % 2
                ] += 4 / WORKING_BLOCK**2
                smallest[y // WORKING_BLOCK, x // WORKING_BLOCK] = max(
                    smallest[y // WORKING_BLOCK, x // WORKING_BLOCK], number
                )
    for row in range(classes.shape[0]):
        for column in range(classes.shape[1]):
            owner = smallest[row, column]
            if owner:
                classes[row, column] = defect_classes[owner - 1]
                weights[row, column] = WORKING_BLOCK**2 / (areas[owner - 1] + WORKING_BLOCK**2)
                for side, centre in enumerate((-column - 0.5, -row - 0.5, column + 0.5, row + 0.5)):
                    sides[row, column, side] = bounds[owner, side] - centre
