"""Where defects are rare, a network learns each by heart. So they are also turned and moved elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from oksa_tools.training.learned.pictures import Picture

_HOSTS, _HOST_SIDE, _EACH = 1000, 200, 3  # pictures that are made, their working px, and the defects in each
_LARGEST = 4000  # working px of area; a larger defect is a change of surface more than a mark on it
_MARGIN = 8  # working px around a defect, from which the surface under it is guessed
_LOG_SIZE, _LOG_STRETCH, _STRENGTH = (-0.45, 0.3), 0.2, (0.55, 1.2)
_TURNED = 0.5
_LIKE_SURFACE = 1.7  # the ratio of brightness within which a place may take a defect; the belt is darker


@dataclass(frozen=True)
class _Stamp:
    log_gain: np.ndarray  # what the defect does to the surface under it
    mask: np.ndarray
    surface: float  # its brightness, against the light
    class_number: int


def transplant(pictures: list[Picture], weight: float, rng: np.random.Generator) -> list[Picture]:
    """Sound parts of the pictures, marked with their defects. Together these count `weight` times the real ones."""
    stamps = [stamp for picture in pictures for stamp in _stamps(picture)] if weight else []
    hosts = (_sound_part(pictures[rng.integers(len(pictures))], rng) for _ in range(_HOSTS if stamps else 0))
    made = [marked for host in hosts if host and (marked := _mark(host, stamps, rng))]
    real, moved = (sum(len(picture.boxes) for picture in some) for some in (pictures, made))
    return [replace(picture, weight=weight * real / moved) for picture in made]


def _stamps(picture: Picture) -> Iterator[_Stamp]:
    for index, (x, y, width, height) in enumerate(picture.boxes.astype(int).tolist()):
        around = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
        mask = (picture.owners[around] == index + 1).astype(np.uint8)
        if picture.areas[index] > _LARGEST or not mask.any():
            continue
        levels, sound = picture.pixels[around] + np.float32(2), _grown(picture.owners[around] > 0, 5) == 0
        if not sound.any():
            continue
        typical, known = np.median(levels[sound], axis=0), sound[..., None].astype(np.float32)
        under = (_blurred(levels * known, 4) + 1e-3 * typical) / (_blurred(known, 4) + 1e-3)
        log_gain = np.log(levels / under) * _blurred(_grown(mask, 3)[..., None].astype(np.float32), 1)
        yield _Stamp(log_gain, mask, float(np.mean(typical / picture.light)), int(picture.classes[index]))


def _grown(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8))


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def _sound_part(picture: Picture, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray] | None:
    """Pixels and their light."""
    for _ in range(5):
        top, left = (int(rng.integers(max(side - _HOST_SIDE, 0) + 1)) for side in picture.owners.shape)
        window = np.s_[top : top + _HOST_SIDE, left : left + _HOST_SIDE]
        if not picture.owners[window].any():
            return picture.pixels[window], picture.light
    return None


def _mark(host: tuple[np.ndarray, np.ndarray], stamps: list[_Stamp], rng: np.random.Generator) -> Picture | None:
    (pixels, light), boxes, classes, areas = host, [], [], []
    log_gain, owners = np.zeros(pixels.shape, np.float32), np.zeros(pixels.shape[:2], np.uint8)
    size = owners.shape[::-1]
    for _ in range(_EACH):
        stamp = stamps[rng.integers(len(stamps))]
        matrix = _placing(stamp, size, rng)
        mask = cv2.warpAffine(stamp.mask, matrix, size, flags=cv2.INTER_NEAREST)
        if not mask.any() or owners[_grown(mask, 2 * _MARGIN + 1) > 0].any():
            continue
        if not 1 / _LIKE_SURFACE < np.mean((pixels[mask > 0] + 2.0) / light) / stamp.surface < _LIKE_SURFACE:
            continue
        log_gain += cv2.warpAffine(stamp.log_gain, matrix, size).reshape(pixels.shape) * rng.uniform(*_STRENGTH)
        boxes.append(cv2.boundingRect(mask))
        classes.append(stamp.class_number)
        areas.append(np.count_nonzero(mask))
        owners[mask > 0] = len(boxes)
    if not boxes:
        return None
    marked = np.rint(pixels * np.exp(log_gain)).clip(0, 255).astype(np.uint8)
    return Picture(marked, light, owners, np.array(boxes, float), np.array(classes), np.array(areas, float))


def _placing(stamp: _Stamp, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A matrix that mirrors, stretches and turns the stamp, and puts it anywhere."""
    scales = np.exp(rng.uniform(*_LOG_SIZE) + rng.uniform(-_LOG_STRETCH, _LOG_STRETCH, 2)) * rng.choice([-1, 1], 2)
    angle = rng.uniform(0, np.pi) * (rng.random() < _TURNED)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scales
    return np.column_stack([turn, rng.random(2) * size - turn @ stamp.mask.shape[::-1] / 2])
