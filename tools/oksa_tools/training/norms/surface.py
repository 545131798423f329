"""The table of looks: how far each lies from those that the training images show, labelled or not."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from oksa_fastpath.recipe.norms import MOST_WEIGHT, RARE_BIT, PieceColour, SurfaceNorms
from oksa_fastpath.regions.look_axes import ACROSS_STEP, ALONG_STEP, CLIPPED, LOOK_SHAPE, LOOKS
from oksa_fastpath.regions.looks import SPOT_ROWS
from oksa_fastpath.regions.patches import find_patches
from oksa_fastpath.regions.readings import FOREIGN, RARE, STRETCH
from oksa_tools.datasets import Sample
from oksa_tools.training.norms.faces import FaceSource
from oksa_tools.training.passes import Passes

_SEEN_SHARE, _VARIED_SHARE = 0.02, 0.004  # of the stretches must show a look; rims vary more than the rest
_GLARE_LEVEL, _GLARE_SLACK = 11, 2  # the first level above the light, and the steps more that soft looks get there
_PLENTY = 48  # spots in a stretch; a look that no stretch has so much of is rare
# The least limits of a patch in an image of up to _USUAL_WIDTH px. In grey, an edge weighs on both of its sides.
_LEAST_FOREIGN, _LEAST_FOREIGN_IN_GREY, _LEAST_RARE = 16.0, 40.0, 250.0
_USUAL_WIDTH = 640
_LIMIT_FACTOR = 2.5  # over the largest patches of nearly all training images


class LookCounts(NamedTuple):
    """The looks of one image, each once for each stretch in which it shows."""

    stretches: int
    seen: np.ndarray
    plentiful: np.ndarray


def count_looks(variants: list[np.ndarray]) -> LookCounts:
    """Count the looks of an image, which are given as it is and under some tints."""
    seen, plentiful = [], []
    stretches = max(round(len(variants[0]) * SPOT_ROWS / STRETCH), 1)
    for parts in zip(*(np.array_split(looks, stretches) for looks in variants), strict=True):
        counts = np.max([np.bincount(part.ravel(), minlength=LOOKS) for part in parts], axis=0)
        present = np.flatnonzero(counts).astype(np.uint16)
        seen.append(present)
        plentiful.append(present[counts[present] >= _PLENTY])
    return LookCounts(stretches, np.concatenate(seen), np.concatenate(plentiful))


def _distances(known: np.ndarray) -> np.ndarray:
    """Return each look's distance in steps from the nearest known one. Both arrays are flat, [LOOKS].

    The rim may look like the rest, but not the other way round. A clipped look is near only other clipped ones.
    """
    known = known.reshape(LOOK_SHAPE).copy()
    known[1] |= known[0]
    found = np.zeros(LOOK_SHAPE, np.float32)
    for rim in range(2):
        for levels in slice(1, CLIPPED), slice(CLIPPED, None):
            part = known[rim, levels]
            found[rim, levels] = ndimage.distance_transform_edt(~part) if part.any() else 99
    return found.reshape(-1)


def distances_from(looks: np.ndarray) -> np.ndarray:
    """Return each look's distance from the nearest of these, whether on the rim or not."""
    known = np.zeros(LOOKS, bool)
    known[looks % (LOOKS // 2)] = True
    return _distances(known)


def learn_surface(
    source: FaceSource,
    samples: list[Sample],
    counts: list[LookCounts],
    width: float,
    colours: tuple[PieceColour, ...],
    passes: Passes,
) -> SurfaceNorms:
    """Return the table, with limits that few patches of the training images pass. They are about `width` px wide."""
    doubt = 1 / math.sqrt(len(counts))
    table = _table(counts, source, doubt)
    measure = partial(_largest_patches, replace(source, table=table))
    foreign, rare = np.sort(list(passes.run("Measuring the surface", measure, samples)), axis=0)[::-1].T
    # The images with the largest patches do not set the limits, as those may well be defects.
    foreign_rank = max(round(0.15 * len(counts)), min(len(counts) // 2, 4))
    rare_rank = max(round(0.04 * len(counts)), int(len(counts) >= 4))
    scale = max(width / _USUAL_WIDTH, 1.0) ** 2
    least_foreign = _LEAST_FOREIGN if source.channels == 3 else _LEAST_FOREIGN_IN_GREY * (1 + 4 * doubt)
    return SurfaceNorms(
        table=table,
        most_foreign=max(_LIMIT_FACTOR * float(foreign[foreign_rank]), least_foreign * scale),
        most_rare=max(_LIMIT_FACTOR * float(rare[rare_rank]), _LEAST_RARE * (1 + 6 * doubt) * scale),
        colours=colours,
    )


def _table(counts: list[LookCounts], source: FaceSource, doubt: float) -> np.ndarray:
    """weight = a look's distance from those seen, less a slack; it is rare if it is as far from the plentiful ones"""
    stretches = sum(each.stretches for each in counts)
    shares = np.full(LOOK_SHAPE, _SEEN_SHARE)
    shares[1] = _VARIED_SHARE
    needed = np.maximum(shares.ravel() * stretches, 2 if stretches >= 4 else 1)  # One image may show anything.
    seen = np.bincount(np.concatenate([each.seen for each in counts]), minlength=LOOKS) >= needed
    plentiful = np.bincount(np.concatenate([each.plentiful for each in counts]), minlength=LOOKS) >= needed
    if source.channels == 1:  # The ends of a piece may look like its edges, though no image shows them.
        rims = seen.reshape(LOOK_SHAPE)[1]
        level, roughness, along, across = np.nonzero(rims)
        turned = np.rint([across * ACROSS_STEP / ALONG_STEP, along * ALONG_STEP / ACROSS_STEP]).astype(int)
        rims[level, roughness, turned[0].clip(0, 15), turned[1].clip(0, 7)] = True
    # Without a belt, the rim takes in what lies around the piece, of which an image may show much or little.
    on_rim = np.repeat([0, 1], LOOKS // 2)
    slack = 1 + 2 * doubt + on_rim * (0 if source.belt else 10 * doubt**2 + 4 * doubt)
    if source.channels == 3:  # Glare changes colour where a channel clips. Unlike a label, it has no sharp edge.
        slack.reshape(LOOK_SHAPE)[:, _GLARE_LEVEL:CLIPPED, :, :, 0] += _GLARE_SLACK
    weights = np.rint(_distances(seen) - slack + 0.4).clip(0, MOST_WEIGHT).astype(np.uint8)
    rare = _distances(plentiful) > slack + on_rim * (1 if source.belt else 4)
    if source.channels == 3:  # White may be a glint or paper, which has more spots on a sharp edge.
        weights.reshape(LOOK_SHAPE)[:, CLIPPED] = rare.reshape(LOOK_SHAPE)[:, CLIPPED] * (np.arange(8) > 0)
    return np.asarray(weights | rare * np.uint8(RARE_BIT))


def _largest_patches(source: FaceSource, sample: Sample) -> list[float]:
    patches = find_patches(source.read(sample.read()).readings.tallies, (0.0, 0.0, math.inf))
    return [max((patch[1] for patch in patches if patch[0] == kind), default=0) for kind in (FOREIGN, RARE)]
