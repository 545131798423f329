"""Tells a stain over the piece's whole width from a change of the light. The light tints the belt too."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from oksa_fastpath.recipe.norms import PieceColour
from oksa_fastpath.regions.colours import match_colours
from oksa_fastpath.regions.readings import STRETCH, Readings
from oksa_fastpath.regions.region import WHOLE_BOX, FaceImage, Finding
from oksa_fastpath.result import SOUND, UNKNOWN


class StainFinder:
    """Compares the colour of each stretch with those that whole pieces had."""

    def __init__(self, colours: Sequence[PieceColour], classes: list[str]) -> None:
        self._names = [each.name if each.name in classes else UNKNOWN for each in colours] + [UNKNOWN, SOUND]
        anything = (-math.inf, -math.inf), (math.inf, math.inf)
        rows = [[*each.low, *each.high, *np.ravel(each.belt or anything), *each.darkest] for each in colours]
        self._colours = np.array(rows, float)

    def name_stretches(self, lights: np.ndarray) -> list[str]:
        """Return the class of each stretch's colour: SOUND, a class that was taught, or UNKNOWN."""
        if not self._colours.size:
            return [SOUND] * len(lights)
        return [self._names[number] for number in match_colours(self._colours, lights).tolist()]

    def find(self, image: FaceImage, readings: Readings) -> list[Finding]:
        """Return a finding for each run of stretches whose colour is not that of sound pieces."""
        found, top = [], 0
        for name, run in groupby(self.name_stretches(readings.lights)):
            bottom = top + STRETCH * len(list(run))
            if name != SOUND and (rows := np.flatnonzero(image.spans[top:bottom, 1]) + top).size:
                spans = image.spans[rows]
                left, right = int(spans[:, 0].min()), int(spans[:, 1].max())
                box = left, int(rows[0]), right - left, int(rows[-1] + 1 - rows[0])
                found.append(Finding(name, box, WHOLE_BOX, float(np.diff(spans).sum())))
            top = bottom
        return found
