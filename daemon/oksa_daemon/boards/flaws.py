"""The defects of a generated board. Each paints itself on sound wood and says which pixels it covered."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oksa_daemon.boards.noise import clouds, wander

Window = tuple[slice, slice]


@dataclass
class Flaw:
    """A defect to draw, by its centre and its half sizes in px. Each subclass is one class of defect."""

    name: ClassVar[str]
    share: ClassVar[float]  # of all defects
    half_widths: ClassVar[tuple[float, float]]  # px
    stretches: ClassVar[tuple[float, float]]  # length over width

    x: float
    y: float
    half_width: float
    half_length: float

    def around(self, shape: tuple[int, ...], across: float, along: float) -> tuple[Window, np.ndarray, np.ndarray]:
        """Return a window of so many half sizes each way, and its pixels' x and y from the centre in half sizes."""
        rows = _span(self.y, along * self.half_length, shape[0])
        columns = _span(self.x, across * self.half_width, shape[1])
        x = (np.arange(columns.start, columns.stop, dtype=np.float32) - self.x) / self.half_width
        y = (np.arange(rows.start, rows.stop, dtype=np.float32) - self.y) / self.half_length
        return (rows, columns), x[None], y[:, None]

    def paint(self, pixels: np.ndarray, random: np.random.Generator) -> tuple[Window, np.ndarray]:
        """Paint it into uint8 [rows, columns, 3] pixels. Returns a window, and a mask of what it covers there."""
        window, x, y = self.around(pixels.shape, 1.5, 1.3)
        colour, cover = self.look(x, y, random)
        patch = pixels[window]
        patch[:] = (patch + (colour - patch) * cover[..., None]).clip(0, 255)
        return window, cover > 0.35

    def look(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return its RGB colour and its opacity, from 0 to 1, at these offsets in half sizes."""
        raise NotImplementedError


def _span(centre: float, half_size: float, size: int) -> slice:
    return slice(max(int(centre - half_size), 0), min(int(centre + half_size) + 1, size))


def _shades(value: np.ndarray, stops: dict[float, tuple[int, int, int]]) -> np.ndarray:
    channels = zip(*stops.values(), strict=True)
    return np.stack([np.interp(value, list(stops), channel) for channel in channels], axis=-1)


class Knot(Flaw):
    """A branch in cross-section, which the wood's fibres flow round."""

    stretches = (0.8, 1.35)

    def halo(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the change of tone in the wood round it, whose tilted fibres shine on one side and shade the other."""
        distance = x * x + y * y
        return (150 * np.exp(-distance / 1.1) + (16 + 34 * y) * np.exp(-distance / 2.2)).astype(np.float32)

    def section(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the distance from its centre, which is 1 at the rim, and the brightness of its rings and rays."""
        angle = np.arctan2(y, x)
        lobes = sum(random.uniform(0, 0.16 / n) * np.cos(n * angle + random.uniform(0, 7)) for n in (2, 3, 5))
        radius = np.hypot(x, y) * (1 + lobes + 0.03 * clouds(random, angle.shape, 6, 6))
        rings = 0.04 * np.sin(radius * self.half_width * random.uniform(1.0, 1.5))
        texture = 0.05 * clouds(random, radius.shape, 2, 2) + 0.075 * clouds(random, radius.shape, 12, 12)
        return radius, (random.uniform(0.9, 1.08) + rings + texture)[..., None]


class LiveKnot(Knot):
    """A knot that is grown together with the wood."""

    name, share, half_widths = "live_knot", 0.38, (14, 40)

    def look(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a light brown disc with a dark pith and a soft rim."""
        radius, brightness = self.section(x, y, random)
        stops = {0: (84, 54, 32), 0.14: (134, 94, 58), 0.55: (160, 114, 68), 0.88: (140, 94, 52), 1.1: (172, 124, 72)}
        return _shades(radius, stops) * brightness, ((1.1 - radius) / 0.18).clip(0, 1)


class DeadKnot(Knot):
    """A knot of a branch that died, and so is enclosed in bark."""

    name, share, half_widths = "dead_knot", 0.3, (10, 27)

    def look(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a dark disc with a sharp, nearly black rim."""
        radius, brightness = self.section(x, y, random)
        stops = {0: (44, 30, 20), 0.2: (88, 60, 38), 0.7: (78, 52, 32), 0.85: (30, 22, 16), 1: (36, 26, 18)}
        return _shades(radius, stops) * brightness, ((1.05 - radius) * self.half_width / 1.5).clip(0, 1)


class Crack(Flaw):
    """A split along the grain."""

    name, share, half_widths, stretches = "crack", 0.16, (6, 9), (8, 16)

    def look(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a thin, dark, wandering gap that tapers at both ends."""
        course = (
            random.uniform(-0.6, 0.6) * y
            + (0.2 * wander(random, len(y), 40) + 0.05 * wander(random, len(y), 4))[:, None]
        )
        gap = random.uniform(1.8, 3) * np.sqrt((1 - y * y).clip(0)) * (1 + 0.15 * wander(random, len(y), 9))[:, None]
        return np.array([42.0, 30, 22]), (gap - np.abs(x - course) * self.half_width).clip(0, 0.95)


class Resin(Flaw):
    """A resin pocket."""

    name, share, half_widths, stretches = "resin", 0.16, (6, 11), (3.5, 7)

    def look(self, x: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return a narrow amber lens."""
        lens = np.abs(x - random.uniform(-0.4, 0.4) * (y * y - 0.5)) + y * y
        lens += 0.07 * clouds(random, lens.shape, 9, 3)
        colour = _shades(lens, {0: (122, 56, 14), 0.45: (170, 90, 20), 1: (190, 122, 42)})
        return colour * (1 + 0.06 * clouds(random, lens.shape, 4, 2))[..., None], ((1.1 - lens) / 0.25).clip(0, 0.95)


KINDS = (LiveKnot, DeadKnot, Crack, Resin)
