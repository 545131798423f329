"""What the detector trains on: crops around defects, around its own recent false alarms, and from anywhere."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
import torch

from oksa_fastpath.features.learned_settings import WORKING_BLOCK
from oksa_tools.training.learned.curriculum import Curriculum
from oksa_tools.training.learned.flaws import FlawPainter
from oksa_tools.training.learned.lighting import relight
from oksa_tools.training.learned.pictures import FIRST_DEFECT, NO_CLASS, UNSURE, Picture
from oksa_tools.training.learned.targets import Targets, make_targets
from oksa_tools.training.learned.teacher import TOKEN_SIDE
from oksa_tools.training.learned.transplants import Transplanter

_BALANCE = 0.3  # 0 draws classes as they occur, 1 each as often
_ZOOM, _STRETCH, _SLANT = 0.15, 0.1, 0.08
_ALARMS_KEPT = 3000
_ON_SOUND_EXAMPLES = 0.12  # of the crops, once there are 24 such examples
_USUAL_AREA = 96 * 128  # working px² of a crop, which the rates of flaws and transplants refer to


class Origin(NamedTuple):
    """Where a crop comes from."""

    picture: int
    matrix: np.ndarray  # from the crop's pixels to the picture's
    on_defect: bool


class CropBatch(NamedTuple):
    """The detector's input for one step, float32 [crops, rows, columns, channels], and what it should answer."""

    pixels: torch.Tensor
    targets: Targets
    origins: list[Origin]
    certain: torch.Tensor  # bool, for each block: some of these blocks of the crop surely show a real defect
    fresh: torch.Tensor  # bool, for each crop: its picture `is_fresh`
    tokens: torch.Tensor | None  # the teacher's features; NaN where it has none, or did not see a made defect


class Crops:
    """Draws batches of augmented crops."""

    def __init__(self, pictures: list[Picture], curriculum: Curriculum, rng: np.random.Generator) -> None:
        self._rng = rng
        self._flaws = (
            FlawPainter(curriculum.flaw_kinds, curriculum.flaw_class, pictures, rng) if curriculum.flaws else None
        )
        self.alarms: deque[tuple[int, float, float]] = deque(maxlen=_ALARMS_KEPT)  # picture, x, y
        self.use(pictures, curriculum)

    def use(self, pictures: list[Picture], curriculum: Curriculum) -> None:
        """Go on with the same pictures under new marks, or with another curriculum."""
        self.pictures, self._curriculum = pictures, curriculum
        self._defects = [(index, mark) for index, picture in enumerate(pictures) for mark in picture.marks]
        self._sound = [(index, box) for index, picture in enumerate(pictures) for box in picture.shown_sound]
        numbers = np.array([mark.number - NO_CLASS for _, mark in self._defects], int)
        weights = np.array([mark.weight for _, mark in self._defects])
        shares = np.bincount(numbers, weights)[numbers] / max(weights[numbers > 0].sum(), 1)
        self._chances = np.cumsum(weights * np.where(numbers > 0, shares**-_BALANCE, 1))
        sources = pictures if curriculum.transplants else []
        self._transplants = Transplanter(
            sources, curriculum.transplanted, curriculum.turned, curriculum.stretch, self._rng
        )

    def draw(self, count: int, rows: int, columns: int) -> CropBatch:
        """Return a batch of crops of this size."""
        origins = [self._place(rows, columns) for _ in range(count)]
        crops = [self.cut(origin, rows, columns) for origin in origins]
        for crop in crops:  # The line repeats an image's last row and column to fill their blocks.
            last_row, last_column = (-np.maximum(self._rng.integers(-4, WORKING_BLOCK + 1, 2), 1)).tolist()
            for array in crop.pixels, crop.owners:
                array[last_row:], array[:, last_column:] = array[last_row], array[:, last_column, None]
        targets, lights = make_targets(crops, self._curriculum.large_defects), np.array([each.light for each in crops])
        pixels = relight(np.array([crop.pixels for crop in crops]), lights, self._curriculum.variety, self._rng)
        owners = targets.owners.numpy()
        certain = np.array([_certain(*each) for each in zip(crops, owners, origins, strict=True)])
        tokens = None
        if any(picture.tokens is not None for picture in self.pictures[:1]):
            tokens = torch.from_numpy(
                np.array([self._tokens(*each) for each in zip(crops, owners, origins, strict=True)])
            )
        fresh = torch.tensor([self.pictures[origin.picture].is_fresh for origin in origins])
        return CropBatch(pixels, targets, origins, torch.from_numpy(certain), fresh, tokens)

    def cut(self, origin: Origin, rows: int, columns: int) -> Picture:
        """Return one crop, with its share of transplants and generated flaws."""
        picture, matrix, rng = self.pictures[origin.picture], origin.matrix, self._rng
        pixels = _warp(picture.pixels, matrix, rows, columns, cv2.INTER_LINEAR).reshape(rows, columns, -1)
        owners = _warp(picture.owners, matrix, rows, columns, cv2.INTER_NEAREST).astype(np.uint16)
        (step_x, slant, x0), (_, step_y, y0) = matrix.tolist()
        marks = []
        for mark in picture.marks:
            x, y, width, height = mark.box
            middle_y = (y + height / 2 - 0.5 - y0) / step_y
            middle_x = (x + width / 2 - 0.5 - x0 - slant * middle_y) / step_x
            width, height = width / abs(step_x), height / abs(step_y)
            marks.append(mark._replace(box=(middle_x + 0.5 - width / 2, middle_y + 0.5 - height / 2, width, height)))
        crop = Picture(pixels, picture.light, owners, marks, flaw_number=picture.flaw_number)
        for _ in range(rng.poisson(self._curriculum.transplants * rows * columns / _USUAL_AREA)):
            crop = self._transplants.paste(crop)
        for _ in range(rng.poisson(self._curriculum.flaws * rows * columns / _USUAL_AREA)):
            assert self._flaws
            height, width = picture.owners.shape
            x1, y1 = x0 + step_x * (columns - 1), y0 + step_y * (rows - 1)
            borders = not 4 < x0 < width - 5, not 4 < y0 < height - 5, not 4 < x1 < width - 5, not 4 < y1 < height - 5
            crop = self._flaws.paint(crop, borders)
        return crop

    def note_alarms(self, origins: list[Origin], logits: np.ndarray) -> None:
        """Remember where a batch looked most like a defect. `logits` is very low but on surface known to be sound."""
        for origin, own in zip(origins, logits, strict=True):
            # Not every time, or a few defects that nobody labelled would take over.
            if own.max() > -1.5 and self._rng.random() < 0.7:
                row, column = divmod(int(own.argmax()), own.shape[1])
                x, y = (origin.matrix @ ((column + 0.5) * WORKING_BLOCK, (row + 0.5) * WORKING_BLOCK, 1)).tolist()
                self.alarms.append((origin.picture, x, y))

    def anywhere(self, rows: int, columns: int) -> Origin:
        """Return the origin of a crop from any place of any picture."""
        index = int(self._rng.integers(len(self.pictures)))
        x, y = self._rng.random(2) * self.pictures[index].owners.shape[::-1]
        return self._around(index, x, y, rows, columns, on_defect=False)

    def _place(self, rows: int, columns: int) -> Origin:
        choice, which, across, along = self._rng.random(4).tolist()
        on_defects = self._curriculum.on_defects if self._defects else 0
        if choice < on_defects:
            index, mark = self._defects[np.searchsorted(self._chances, which * self._chances[-1])]
            x, y, width, height = mark.box
        elif choice > 1 - _ON_SOUND_EXAMPLES * min(len(self._sound) / 24, 1) ** 0.5:
            index, (x, y, width, height) = self._sound[int(which * len(self._sound))]
        elif choice < on_defects + (1 - on_defects) * self._curriculum.on_alarms and len(self.alarms) > 100:
            (index, x, y), width, height = self.alarms[int(which * len(self.alarms))], 0, 0
        else:
            return self.anywhere(rows, columns)
        return self._around(index, x + across * width, y + along * height, rows, columns, choice < on_defects)

    def _around(self, index: int, x: float, y: float, rows: int, columns: int, on_defect: bool) -> Origin:
        zoom, stretch_x, stretch_y, slant = (self._curriculum.variety * self._rng.uniform(-1, 1, 4)).tolist()
        by_axis, (height, width) = self._rng.random(4).tolist(), self.pictures[index].owners.shape
        x, step_x = _fit(x, columns, width, zoom * _ZOOM + stretch_x * _STRETCH, *by_axis[:2])
        y, step_y = _fit(y, rows, height, zoom * _ZOOM + stretch_y * _STRETCH, *by_axis[2:])
        slant *= _SLANT
        x -= step_x * (columns - 1) / 2 + slant * (rows - 1) / 2
        return Origin(index, np.array([[step_x, slant, x], [0, step_y, y - step_y * (rows - 1) / 2]]), on_defect)

    def _tokens(self, crop: Picture, owners: np.ndarray, origin: Origin) -> np.ndarray:
        """Return the teacher's features for a crop, by bilinear interpolation."""
        tokens, blocks = self.pictures[origin.picture].tokens, TOKEN_SIDE // WORKING_BLOCK
        assert tokens is not None
        rows, columns = (side // blocks for side in owners.shape)
        y, x = np.mgrid[:rows, :columns] * TOKEN_SIDE + (TOKEN_SIDE - 1) / 2
        x, y = (np.tensordot(origin.matrix, [x, y, np.ones_like(x)], 1) + 0.5) / TOKEN_SIDE - 0.5
        x, y = x.clip(0, tokens.shape[1] - 1), y.clip(0, tokens.shape[0] - 1)
        sampled = cv2.remap(tokens, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
        made = np.array([False] * FIRST_DEFECT + [mark.kind == "made" for mark in crop.marks])[owners]
        near = cv2.dilate(made.view(np.uint8), np.ones((3, 3), np.uint8))[: rows * blocks, : columns * blocks]
        sampled[near.reshape(rows, blocks, columns, blocks).any(axis=(1, 3))] = np.nan
        return sampled


def _certain(crop: Picture, owners: np.ndarray, origin: Origin) -> np.ndarray:
    """A flawed piece's defect is taken to lie somewhere in a crop around the likeliest place."""
    suspected = crop.flaw_number is not None and origin.on_defect
    by_owner = [False] * FIRST_DEFECT
    by_owner += [suspected if mark.kind == "proposal" else mark.number != NO_CLASS for mark in crop.marks]
    by_owner[UNSURE] = suspected
    return np.asarray(np.array(by_owner)[owners])


def _fit(at: float, length: int, room: int, log_step: float, shift: float, mirror: float) -> tuple[float, float]:
    """Return the centre and pixel step, along one axis, of a crop that holds `at`. The last two are random, 0 to 1."""
    step = min(math.exp(log_step), max(room / length, 0.75))
    span = step * length
    centre = min(max(at + 0.6 * (shift - 0.5) * span, span / 2), room - span / 2) - 0.5
    return centre, -step if mirror < 0.5 else step


def _warp(image: np.ndarray, matrix: np.ndarray, rows: int, columns: int, interpolation: int) -> np.ndarray:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
