"""Generated flaws, which teach the networks that a surface can be wrong in ways that no image has shown.

The kinds and their ranges are our own, chosen on parts of the lumber and tile training sets that were held aside.
"""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from oksa_tools.training.learned import flaw_shapes
from oksa_tools.training.learned.flaw_shapes import log_uniform
from oksa_tools.training.learned.pictures import BELT, FIRST_DEFECT, UNSURE, Mark, Picture

# Blots, lines and chips darken or brighten the surface. Regions and patches change its texture. Objects cover it.
EVERY_KIND = {"blot": 0.35, "line": 0.2, "chip": 0.15, "region": 0.15, "patch": 0.1, "object": 0.05}
_NOISE_SIDE = 512  # px, more than any crop
_VISIBLE, _VISIBLE_SIDE = 0.03, 30  # a flaw's least RMS change against the light; it doubles at this size in px
_SEAM = np.ones((17, 17), np.uint8)

Borders = tuple[bool, bool, bool, bool]  # whether a crop's left, top, right and bottom are those of its image


class FlawPainter:
    """Paints flaws of these kinds, in these proportions, as the class `number`. The pictures lend their textures."""

    def __init__(
        self, kinds: Mapping[str, float], number: int, pictures: list[Picture], rng: np.random.Generator
    ) -> None:
        self._kinds, self._chances = list(kinds), np.cumsum(list(kinds.values())) / sum(kinds.values())
        self._number, self._pictures, self._rng = number, pictures, rng
        blots = [flaw_shapes.blot(rng, 5, 30) if index % 4 else flaw_shapes.dent(rng) for index in range(600)]
        self._shapes = dict.fromkeys(("blot", "chip", "patch"), blots) | {
            "line": [flaw_shapes.line(rng) for _ in range(400)],
            "region": [flaw_shapes.blot(rng, 50, 130) for _ in range(40)],
            "object": [flaw_shapes.bar(rng) for _ in range(100)],
        }
        self._noises = [flaw_shapes.smooth_noise(rng, _NOISE_SIDE, grain) for grain in (1.2, 2, 4, 8)]

    def paint(self, crop: Picture, borders: Borders) -> Picture:
        """Paint one flaw into the crop's arrays and return it marked, unless the flaw has no room or would not show."""
        kind = self._kinds[np.searchsorted(self._chances, self._rng.random())]
        opacity, window = self._place(kind, crop.owners.shape, borders)
        owners = crop.owners[window]
        opacity = opacity * (owners != BELT)
        inside = opacity > 0.4
        area = int(np.count_nonzero(inside))
        if area < 8 or owners.max() >= FIRST_DEFECT:
            return crop
        levels = crop.pixels[window].astype(np.float32)
        flawed = self._flawed(kind, levels, opacity[..., None], crop).clip(0, 255)
        least = _VISIBLE * crop.light.mean() * (1 + _VISIBLE_SIDE / math.sqrt(area)) * (0.6 if kind == "region" else 1)
        if np.square((flawed - levels)[inside]).mean() < least**2:
            return crop
        crop.pixels[window] = flawed + 0.5
        mask = np.zeros(crop.owners.shape, bool)
        if kind == "region":
            owners[inside] = UNSURE
            inside = _seam(inside, owners != BELT)
            if not (area := int(np.count_nonzero(inside))):
                return crop
        mask[window] = inside
        return crop.with_mark(mask, Mark(cv2.boundingRect(mask.view(np.uint8)), area, self._number, "made"))

    def _place(self, kind: str, shape: tuple[int, ...], borders: Borders) -> tuple[np.ndarray, tuple[slice, slice]]:
        """Return the part of a flaw's opacity that lies in the crop, and where it lies."""
        rng, (rows, columns) = self._rng, shape
        if kind == "region" and rng.random() < 0.6:
            return flaw_shapes.half_plane(rng, rows, columns), np.s_[:, :]
        opacity = self._shapes[kind][rng.integers(len(self._shapes[kind]))]
        centre = [int(rng.integers(columns)), int(rng.integers(rows))]
        if kind == "chip":  # on an edge, or in a corner
            for side in rng.permutation(np.flatnonzero(borders))[: 1 + (rng.random() < 0.3)].tolist():
                depth = int(rng.uniform(0, 0.3) * opacity.shape[1 - side % 2])
                centre[side % 2] = depth if side < 2 else shape[1 - side % 2] - 1 - depth
        left, top = centre[0] - opacity.shape[1] // 2, centre[1] - opacity.shape[0] // 2
        opacity = opacity[max(-top, 0) : rows - top, max(-left, 0) : columns - left]
        left, top = max(left, 0), max(top, 0)
        return opacity, np.s_[top : top + opacity.shape[0], left : left + opacity.shape[1]]

    def _flawed(self, kind: str, levels: np.ndarray, opacity: np.ndarray, crop: Picture) -> np.ndarray:
        rng, (rows, columns, channels) = self._rng, levels.shape
        top, left = rng.integers(_NOISE_SIDE - rows), rng.integers(_NOISE_SIDE - columns)
        noise = self._noises[rng.integers(len(self._noises))][top : top + rows, left : left + columns, None]
        if kind in ("blot", "line", "chip"):
            sign = 1.3 if kind == "chip" else -0.6 if rng.random() < 0.15 else 1
            darkening = np.full(channels, sign * log_uniform(rng, 0.25, 1.5), np.float32)
            if channels == 3:  # a dark mark is often a deeper shade of the surface's own colour
                colour = crop.light + 2
                darkening *= 1 + rng.normal(0, 0.08, 3) + rng.uniform(-0.3, 1) * np.log(colour.mean() / colour)
            return np.asarray(levels * np.exp(-darkening * opacity * (1 + rng.uniform(0, 0.35) * noise)))
        if kind == "object":
            tint = np.exp(rng.normal(0, 0.5 * rng.random() ** 2, channels)).astype(np.float32)
            cover = crop.light.max() * log_uniform(rng, 0.15, 1.5) * tint * (1 + rng.uniform(0, 0.1) * noise)
        else:
            cover = self._other_texture(levels, noise, crop) * math.exp(rng.normal(-0.03, 0.12))
        return np.asarray(levels + opacity * (cover - levels))

    def _other_texture(self, levels: np.ndarray, noise: np.ndarray, crop: Picture) -> np.ndarray:
        """Return the surface with its shading, but its texture shifted, smoothed, sharpened, mottled or replaced."""
        rng, (rows, columns, _) = self._rng, levels.shape
        choice, shading = rng.random(), _shading(levels, 17)
        if choice < 0.4:
            shift = rng.integers(crop.pixels.shape[0]), rng.integers(4, crop.pixels.shape[1] - 4)
            shifted = np.roll(crop.pixels, shift, (0, 1))[:rows, :columns] + np.float32(2)
            return np.asarray(shading * (1 + (shifted / _shading(shifted, 17) - 1) * log_uniform(rng, 0.4, 2)))
        if choice < 0.7:
            shading = _shading(levels, 2 * int(log_uniform(rng, 3, 10)) + 1)
            return np.asarray(
                shading + (levels - shading) * (rng.uniform(0, 0.35) if choice < 0.61 else rng.uniform(2, 3.5))
            )
        if choice < 0.76:
            return np.asarray(levels * (1 + log_uniform(rng, 0.04, 0.2) * noise))
        source = self._pictures[rng.integers(len(self._pictures))].pixels
        matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180) * (rng.random() < 0.5), log_uniform(rng, 0.5, 2))
        matrix[:, 2] = rng.uniform(0.2, 0.6, 2) * source.shape[1::-1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        other = cv2.warpAffine(source, matrix, (columns, rows), flags=flags, borderMode=cv2.BORDER_REFLECT)
        other = other.reshape(levels.shape) + np.float32(2)
        return np.asarray(shading * other / _shading(other, 27))


def _seam(inside: np.ndarray, on_piece: np.ndarray) -> np.ndarray:
    """Return the px near both a region and the surface around it.

    Only there does a region surely show. To tell its middle, a network would learn every good piece by heart, and then
    take a new good piece for a region.
    """
    near = [cv2.dilate((side & on_piece).view(np.uint8), _SEAM).view(bool) for side in (inside, ~inside)]
    return np.asarray(near[0] & near[1] & on_piece)


def _shading(levels: np.ndarray, side: int) -> np.ndarray:
    return cv2.blur(levels, (side, side)).reshape(levels.shape)
