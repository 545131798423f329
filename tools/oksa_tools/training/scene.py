"""What the camera sees besides defects: its channels, the belt's colour, and the range of exposure."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.block_settings import MAX_BLOCK, MIN_BLOCK
from oksa_fastpath.pipeline.intake import Intake
from oksa_fastpath.pipeline.reading import SMALLEST
from oksa_fastpath.pipeline.silhouette import find_silhouette
from oksa_fastpath.pipeline.visibility import belt_levels, contrast, piece_levels
from oksa_fastpath.recipe.exposure import Exposure
from oksa_fastpath.regions.belt import Belt
from oksa_tools.datasets import Sample
from oksa_tools.training.passes import Passes, spread_over

_IMAGES = 200
_BELT_CONTRAST = 40  # levels between the belt and the piece, in some channel
_BELT_TOLERANCE = 0.25  # of that contrast
_BLOCKS_ACROSS = 40


@dataclass(frozen=True)
class Scene:
    """What the training images have in common."""

    channels: Literal[1, 3]
    belt: Belt | None
    exposure: Exposure
    width: int  # px, of a typical image

    def default_block(self) -> int:
        """Return a block size in px that gives about 40 blocks across the image."""
        return int(np.clip(8 * round(self.width / _BLOCKS_ACROSS / 8), MIN_BLOCK, MAX_BLOCK))


def study_scene(samples: list[Sample], find_belt: bool, passes: Passes) -> Scene:
    """Find the channels, the belt and the limits of exposure from an even sample of the images."""
    some = spread_over(samples, _IMAGES)
    if all(min(sample.size()) < SMALLEST for sample in some):
        raise OksaError(f"the images are slivers, from {some[0].address} on; they need {SMALLEST} px a side or more")
    previews = list(passes.run("Finding the belt", _preview, some))
    # Grey pictures are often saved with three equal channels.
    coloured = [np.ptp(pixels, axis=2).max() > 0 for pixels, _ in previews]
    channels: Literal[1, 3] = 3 if 2 * sum(coloured) >= len(coloured) else 1
    images = [Intake(channels).convert(pixels) for pixels, _ in previews]
    belt = _find_belt(images) if find_belt else None
    measured = [each for each in passes.run("Measuring the light", partial(_measure, belt, channels), some) if each]
    if not measured or max(each.level for each in measured) < 8:
        raise OksaError(f"the images are black, from {samples[0].address} on; there is nothing to train on")
    return Scene(channels, belt, _exposure(measured), int(np.median([width for _, width in previews])))


class _Measures(NamedTuple):
    level: float
    belt_level: float  # of its darker parts
    contrast: int


def _measure(belt: Belt | None, channels: int, sample: Sample) -> _Measures | None:
    image = find_silhouette(belt, Intake(channels).convert(sample.read()))
    if not (levels := piece_levels(image)).size:
        return None
    pixels, spans, around = image.pixels, image.spans, belt_levels(image)
    belt_level = float(np.percentile(around[around < 255], 25)) if around.min() < 255 else np.nan
    return _Measures(float(np.median(levels)), belt_level, contrast(pixels, spans))


def _exposure(measured: list[_Measures]) -> Exposure:
    """Return limits well beyond what the training images show."""
    levels, belts, contrasts = np.array(measured).T
    low, high = np.percentile(levels, [2, 98])
    belts = belts[~np.isnan(belts)]
    return Exposure(
        darkest=int(low / 2),
        brightest=255 if high > 245 else 253,  # rows that are wholly white show nothing, unless the pieces are so
        darkest_belt=int(np.percentile(belts, 10) / 3) if belts.size else 0,
        least_contrast=int(contrasts.min() / 4),
    )


def _preview(sample: Sample) -> tuple[np.ndarray, int]:
    """Return a coarse copy of the image, and its true width."""
    pixels = np.atleast_3d(sample.read())
    height, width = pixels.shape[:2]
    return pixels[:: 1 + height // 64, :: 1 + width // 512].copy(), width


def _find_belt(images: list[np.ndarray]) -> Belt | None:
    """The belt is an even colour, unlike the middle, that most images show at a side."""
    sides, middles = [], []
    for image in images:
        width = image.shape[1]
        margin = max(1, width // 50)
        middle = np.median(image[:, 2 * width // 5 : 3 * width // 5 + 1], axis=(0, 1))
        for side in image[:, :margin], image[:, -margin:]:
            low, colour, high = np.percentile(side, [15, 50, 85], axis=(0, 1))
            difference = np.abs(middle - colour).max()
            if difference >= _BELT_CONTRAST and (high - low).max() <= _BELT_TOLERANCE * difference:
                sides.append(colour)
                middles.append(middle)
                break
    if 2 * len(sides) < len(images):
        return None
    colour = np.median(sides, axis=0)
    tolerance = _BELT_TOLERANCE * np.median(np.abs(middles - colour).max(axis=1))
    if 2 * (np.abs(sides - colour).max(axis=1) <= tolerance / 2).sum() < len(images):
        return None
    low, high = (tuple(np.clip(colour + sign * tolerance, 0, 255).astype(int).tolist()) for sign in (-1, 1))
    return Belt(low, high)
