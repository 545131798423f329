"""The limits of a sound image, a whole piece and its colour: well beyond what nearly all training images show.

The margins grow as the images get fewer. Spoiled images and broken pieces among them are left out as outliers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from oksa_fastpath.pipeline.reading import SMALLEST
from oksa_fastpath.recipe.norms import Chroma, ImageNorms, PieceColour, ShapeNorms
from oksa_fastpath.regions.colours import DARKEST_BELT, FEWEST_PROBES, MOST_GAIN_CHANGE, chroma
from oksa_fastpath.regions.edges import fit_edges
from oksa_fastpath.regions.figures import ImageFigures, image_figures
from oksa_fastpath.regions.probes import BELT_LIGHT, PIECE_LIGHT, PIECE_PROBES, SHADE
from oksa_fastpath.regions.silhouette import span_inset
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Sample
from oksa_tools.training.norms.faces import FaceSource
from oksa_tools.training.norms.surface import LookCounts, count_looks

_TAIL = 0.003  # the share of the training images that may lie past a limit, before its margin
_OUTLIER = 1.6  # times below the rest
_DETAIL_MARGIN, _LIGHT_MARGIN = 0.5, 0.97
_JPEG_DETAIL = 0.6  # grey levels²: what compression makes of noise, and the camera's own images will not show
_MOST_BALANCE = 0.38  # A dark defect over a quarter of the width must not count as a failed lamp.
_LEAST_WHITE = 0.6  # A paper label must not count as overexposure.
_LEAST_GAP = 0.025  # of the width
_SMALLEST_HOLE = 1 / 45  # of the width, a side
_SIZE_MARGIN, _MOST_SIZE_MARGIN = 0.93, 0.6
_LONG_GOODS = 4  # times as long as wide. They come in any length, which the rules limit.
_LARGEST_SLIVER = 96, 56  # px wide and long; a narrow face and a short piece are no slivers
_COLOUR_MARGIN = 0.04  # of the chroma


class FaceMeasures(NamedTuple):
    """What one training image shows. Sizes are in px."""

    image_size: tuple[int, int]  # width and rows
    figures: ImageFigures
    width: float  # 0 without a piece
    length: float  # 0 unless both ends show
    deepest_gap: float  # as a share of the width
    shade: float  # the median of its wider side
    lights: np.ndarray  # of the stretches that show enough of the piece
    looks: LookCounts


def measure_face(source: FaceSource, aspect: float, tints: int, sample: Sample) -> FaceMeasures:
    """Measure a training image, and its looks under some tints too. `aspect` is a pixel's length over its width."""
    pixels = sample.read()
    face = source.read(pixels)
    (rows, columns, _), probes, lights = face.image.pixels.shape, face.readings.probes, face.readings.lights
    spans, edges, inset = face.image.spans, face.image.edges, span_inset(columns)
    limits = _LEAST_GAP / 2, 0.0, math.inf
    (width, _, _, leading, trailing), gaps = fit_edges(spans, edges, inset, probes, aspect, *limits)
    # Under a tint a channel may clip, which gives glare other looks.
    random = np.random.default_rng(int(pixels[::16, ::16].sum()))
    gains = 1 + MOST_GAIN_CHANGE * random.choice([-1, 0, 1, 1], (tints, source.channels))
    tinted = [source.read(cv2.transform(face.image.pixels, np.diag(each))).looks() for each in gains]
    return FaceMeasures(
        image_size=(columns, rows),
        figures=image_figures(probes),
        width=width,
        length=trailing - leading if leading > 0 and trailing < rows else 0,
        deepest_gap=max((gap[5] for gap in gaps), default=0) / max(width, 1),
        shade=float(np.median(probes[:, SHADE : SHADE + 2], axis=0).max()) if probes.size else 0,
        lights=lights[lights[:, PIECE_PROBES] >= FEWEST_PROBES],
        looks=count_looks([face.looks(), *tinted]),
    )


def image_norms(faces: list[FaceMeasures]) -> ImageNorms:
    """Return the limits of a sound image."""
    figures = ImageFigures(*np.array([face.figures for face in faces], float).T)
    width, rows = np.clip([_low_end(each) / 4 for each in _sizes(faces)], SMALLEST, _LARGEST_SLIVER).tolist()
    doubt = 1 / math.sqrt(len(faces))
    levels = np.array([face.lights[:, PIECE_LIGHT + 1].mean() if face.lights.size else 255 for face in faces], float)
    artefacts = _JPEG_DETAIL / (levels + 8) ** 2
    return ImageNorms(
        least_width=width,
        least_rows=rows,
        most_repeats=1e12 if np.mean(figures.repeats > 0) > 0.05 else 0.0,  # Drawn images may have no noise at all.
        most_white=min(max(1.2 - _low_end(1 - figures.white), _LEAST_WHITE), 1.0),
        least_balance=_least_ratio(figures.balance, doubt),
        least_evenness=_least_ratio(figures.evenness, doubt),
        least_detail_across=_least_detail(figures.detail_across, artefacts, doubt),
        least_detail_along=_least_detail(figures.detail_along, artefacts, doubt),
    )


def shape_norms(faces: list[FaceMeasures], aspect: float) -> ShapeNorms:
    """Return the limits of a whole piece. What most pieces lack, as round ones do at their corners, is their shape."""
    widths, lengths = np.array([(face.width, face.length) for face in faces]).T
    width, length = float(np.median(widths)), float(np.median(lengths))
    compact = np.mean(lengths > 0) >= 0.9 and length * aspect <= _LONG_GOODS * width
    return ShapeNorms(
        deepest_gap=min(max(_LEAST_GAP, 2 * _usual_most([face.deepest_gap for face in faces])), 1.0),
        widest_shade=max(_LEAST_GAP * width, 2 * _usual_most([face.shade for face in faces])),
        smallest_hole=max(_SMALLEST_HOLE * width, 6.0) ** 2,
        image_width=max(_low_end(_sizes(faces)[0]), 1.0),
        usual_width=width,
        least_width=_least_size(widths),
        usual_length=length,
        least_length=_least_size(lengths[lengths > 0]) if compact else 0.0,
    )


def piece_colours(faces: list[FaceMeasures]) -> tuple[PieceColour, ...]:
    """Return the colour of sound pieces, unless the images show too little of them."""
    lights = np.concatenate([face.lights for face in faces])
    return (piece_colour(SOUND, lights, len(faces)),) if lights.size else ()


def piece_colour(name: str, lights: np.ndarray, images: int) -> PieceColour:
    """Return the range of colours of some stretches' lights, which come from so many images."""
    pieces, belts = lights[:, PIECE_LIGHT : PIECE_LIGHT + 3], lights[:, BELT_LIGHT : BELT_LIGHT + 3]
    belts = belts[belts.min(axis=1) >= DARKEST_BELT]
    margin = _COLOUR_MARGIN * (1 + 3 / math.sqrt(images))
    low, high = _chroma_range(pieces, margin)
    red, green, blue = (_low_end(levels) * math.exp(-2 * margin) for levels in pieces.T)
    belt = _chroma_range(belts, margin) if 2 * len(belts) > len(lights) else None
    return PieceColour(name=name, low=low, high=high, darkest=(red, green, blue), belt=belt)


def _chroma_range(colours: np.ndarray, margin: float) -> tuple[Chroma, Chroma]:
    chromas = np.array([chroma(colour) for colour in np.ascontiguousarray(colours)])
    away = np.abs(chromas - np.median(chromas, axis=0))
    usual = (away <= 8 * np.quantile(away, 0.75, axis=0, method="lower") + 0.1).all(axis=1)
    low, high = np.quantile(chromas[usual], [_TAIL, 1 - _TAIL], axis=0).tolist()
    return (low[0] - margin, low[1] - margin), (high[0] + margin, high[1] + margin)


def _sizes(faces: list[FaceMeasures]) -> np.ndarray:
    return np.array([face.image_size for face in faces], float).T


def _low_end(values: np.ndarray | float) -> float:
    """Return the least of nearly all finite values, and at least 0. A few far below the rest are of spoiled images."""
    values = np.asarray(values)[np.isfinite(values)]
    if not values.size:
        return 0.0
    spoiled = np.abs(values) < np.quantile(values, 0.1, method="higher") / _OUTLIER
    few = 0 < spoiled.sum() <= max(0.03 * len(values), len(values) >= 5)
    if few and _OUTLIER * np.abs(values[spoiled]).max() < values[~spoiled].min():
        values = values[~spoiled]
    return max(float(np.quantile(values, _TAIL, method="lower")), 0.0)


def _least_detail(details: np.ndarray | float, artefacts: np.ndarray, doubt: float) -> float:
    """Return the limit of fine detail. It is 0 for a surface that has little more than compression would give it."""
    least = _low_end(details - artefacts)
    return least * math.pow(_DETAIL_MARGIN, 1 + 4 * doubt) if least > np.median(artefacts) else 0.0


def _least_ratio(ratios: np.ndarray | float, doubt: float) -> float:
    """Return the limit of a ratio of levels. It lies further below the images' own, the longer their tail is."""
    least = _low_end(ratios)
    if not least:
        return 0.0
    tail = min(least / float(np.quantile(np.minimum(ratios, 1), 0.05, method="higher")), 1)
    return min(least * math.sqrt(tail) * _LIGHT_MARGIN, _MOST_BALANCE) * max(1 - 2 * doubt, 0.3)


def _usual_most(values: Sequence[float]) -> float:
    """Return the upper quartile, which flawed pieces among the rest do not move."""
    return float(np.quantile(values, 0.75, method="lower"))


def _least_size(sizes: np.ndarray) -> float:
    """Return a size below those of the pieces, by more the more they vary."""
    least, most = _low_end(sizes), float(np.quantile(sizes, 0.9))
    return least * max(_SIZE_MARGIN * math.sqrt(least / max(most, 1)), _MOST_SIZE_MARGIN)
