"""Where labelled defects are few, a network learns each by heart. So they are also moved onto other surface."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from oksa_tools.training.learned.pictures import BELT, FIRST_DEFECT, Mark, Picture

_LARGEST = 4000  # working px of area; a larger defect is a change of surface more than a mark on it
_MARGIN = 8  # working px around a defect, from which the surface under it is guessed
_LOG_SIZE, _STRENGTH = (-0.45, 0.3), (0.55, 1.2)
_MOST_STAMPS = 600


@dataclass(frozen=True)
class _Stamp:
    log_gain: np.ndarray  # what the defect does to the surface under it
    mask: np.ndarray
    mark: Mark


class Transplanter:
    """Multiplies the small defects of the pictures into crops. A share of them, `turned`, gets any direction."""

    def __init__(
        self, pictures: list[Picture], kind: str, turned: float, stretch: float, rng: np.random.Generator
    ) -> None:
        """It takes the marks of this `kind`, and draws each as often as its weight says.

        `stretch` is the most by which the logarithm of one side changes against the other's, or both shrink.
        """
        places = [(each, index) for each in pictures for index, mark in enumerate(each.marks) if mark.kind == kind]
        places.sort(key=lambda place: -place[0].marks[place[1]].weight)
        self._stamps = [stamp for place in places[:_MOST_STAMPS] for stamp in _stamp(*place)]
        self._chances = np.cumsum([stamp.mark.weight for stamp in self._stamps])
        self._turned, self._stretch, self._rng = turned, stretch, rng

    def paste(self, crop: Picture) -> Picture:
        """Put one defect into the crop's arrays and return it marked, unless the defect has no room."""
        if not self._stamps:
            return crop
        stamp = self._stamps[np.searchsorted(self._chances, self._rng.random() * self._chances[-1])]
        size = crop.owners.shape[::-1]
        matrix = self._placing(stamp, size)
        mask = cv2.warpAffine(stamp.mask, matrix, size, flags=cv2.INTER_NEAREST)
        x, y, width, height = box = cv2.boundingRect(mask)
        if not width or crop.owners[mask > 0].max() >= BELT:
            return crop
        window = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
        levels = crop.pixels[window]
        matrix[:, 2] -= window[1].start, window[0].start
        log_gain = cv2.warpAffine(stamp.log_gain, matrix, levels.shape[1::-1]).reshape(levels.shape)
        levels[:] = np.minimum(levels * np.exp(log_gain * self._rng.uniform(*_STRENGTH)) + 0.5, 255)
        return crop.with_mark(mask > 0, Mark(box, int(np.count_nonzero(mask)), stamp.mark.number, "made"))

    def _placing(self, stamp: _Stamp, size: tuple[int, ...]) -> np.ndarray:
        """Return a matrix that mirrors, stretches and turns the stamp, and puts it anywhere."""
        rng = self._rng
        scales = np.exp(
            rng.uniform(min(_LOG_SIZE[0], -self._stretch), _LOG_SIZE[1]) + rng.uniform(-self._stretch, self._stretch, 2)
        )
        scales *= 2 * rng.integers(2, size=2) - 1
        angle = rng.uniform(0, np.pi) if rng.random() < self._turned else rng.normal(0, 0.06)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scales
        return np.column_stack([turn, rng.random(2) * size - turn @ stamp.mask.shape[::-1] / 2])


def _stamp(picture: Picture, index: int) -> Iterator[_Stamp]:
    """Yield a defect's stamp, if it is small enough and has sound surface around it."""
    mark = picture.marks[index]
    x, y, width, height = map(int, mark.box)
    around = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
    owners = picture.owners[around]
    mask = (owners == FIRST_DEFECT + index).view(np.uint8)
    if mark.area > _LARGEST or not mask.any():
        return
    levels, sound = picture.pixels[around] + np.float32(2), (_grown(owners >= FIRST_DEFECT, 5) == 0) & (owners != BELT)
    if not sound.any():
        return
    typical, known = np.median(levels[sound], axis=0), sound[..., None].astype(np.float32)
    under = (_blurred(levels * known, 4) + 1e-3 * typical) / (_blurred(known, 4) + 1e-3)
    share = _blurred((_grown(mask, 3) * (owners != BELT))[..., None].astype(np.float32), 1)
    yield _Stamp(np.log(levels / under) * share, mask, mark)


def _grown(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8))


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)
