"""The colour of a whole stretch of a piece, and the changes of light that could explain it."""

import math

import numpy as np

from oksa_fastpath.kernels.compiled import allocating_kernel, kernel, step
from oksa_fastpath.regions.probes import BELT_LIGHT, PIECE_LIGHT, PIECE_PROBES

FEWEST_PROBES = 6  # of the piece, for a stretch's colour to count
DARKEST_BELT = 6.0  # grey levels; a darker belt does not tell the colour of the light
MOST_GAIN_CHANGE = 0.2  # Ageing lamps may change each channel by so much.
_WIDEST_TINT = math.log((1 + MOST_GAIN_CHANGE) / (1 - MOST_GAIN_CHANGE))
# A colour is a row of floats: two chromas each for its low and high and for the belt's, and three darkest levels.
_LOW, _HIGH, _BELT_LOW, _BELT_HIGH, _DARKEST = range(0, 10, 2)


@kernel
def chroma(levels: np.ndarray) -> tuple[float, float]:
    """Return log(red / green) and log(blue / green) of three grey levels."""
    return math.log((levels[0] + 0.5) / (levels[1] + 0.5)), math.log((levels[2] + 0.5) / (levels[1] + 0.5))


@allocating_kernel
def match_colours(colours: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """Return the number of each stretch's first colour: past the last for none, and -1 if it shows too little."""
    numbers = np.full(len(lights), -1)
    for stretch in range(len(lights)):
        if lights[stretch, PIECE_PROBES] >= FEWEST_PROBES:
            number = 0
            while number < len(colours) and not _explains(colours[number], lights[stretch]):
                number += 1
            numbers[stretch] = number
    return numbers


@step
def _explains(colour: np.ndarray, light: np.ndarray) -> bool:
    """Tell whether a piece of this colour would look so under some light that ageing lamps can give."""
    piece, belt = light[PIECE_LIGHT : PIECE_LIGHT + 3], light[BELT_LIGHT : BELT_LIGHT + 3]
    seen, on_belt, shows_belt = chroma(piece), chroma(belt), min(belt[0], belt[1], belt[2]) >= DARKEST_BELT / 2
    as_trained, possible, least, most = True, True, 0.0, 0.0
    for axis in range(2):
        low, high = seen[axis] - colour[_HIGH + axis], seen[axis] - colour[_LOW + axis]  # of the light's own chroma
        as_trained &= low <= 0 <= high
        if shows_belt:
            low = max(low, on_belt[axis] - colour[_BELT_HIGH + axis])
            high = min(high, on_belt[axis] - colour[_BELT_LOW + axis])
        possible, least, most = possible and low <= high, min(least, high), max(most, low)
    dimmed = False  # Without the belt's word for it, a piece that is both tinted and dark is more likely stained.
    for channel in range(0 if shows_belt and colour[_BELT_LOW] > -np.inf else 3):
        dimmed |= piece[channel] < (1 - MOST_GAIN_CHANGE) * colour[_DARKEST + channel]
    return as_trained or (possible and most - least <= _WIDEST_TINT / (2 if dimmed else 1))
