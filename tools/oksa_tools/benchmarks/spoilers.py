"""Ways to spoil the image of a good piece: faults of the camera and the lamps, and things that no recipe was taught.

Each spoiler draws its place, size and strength from a seeded generator. Sizes are in mm.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from oksa_fastpath.result import PixelSize

_STEEL, _PAPER, _BARK, _BLUE_STAIN = (1, 1, 1.03), (1, 1, 0.98), (1, 0.7, 0.45), (0.95, 1, 1.05)  # shares of a level
_INKS = (200, 30, 30), (30, 60, 190), (20, 140, 60), (240, 110, 20), (20, 20, 25)


@dataclass(frozen=True)
class Subject:
    """The image of a good piece, and the dice that spoil it."""

    pixels: np.ndarray  # float32 [rows, width, channels]; a spoiler may change it
    bounds: tuple[int, int, int, int]  # left, top, right and bottom of the piece, in px
    belt: np.ndarray  # the colour that shows where the piece is missing
    pixel_size: PixelSize
    random: np.random.Generator

    def size(self, across: tuple[float, float], along: tuple[float, float]) -> tuple[int, int]:
        """Draw a width and a length from ranges in mm. Return them in px, and as at most half of the piece's."""
        left, top, right, bottom = self.bounds
        width = self.random.uniform(*across) / self.pixel_size.across
        length = self.random.uniform(*along) / self.pixel_size.along
        return round(min(width, (right - left) / 2)), round(min(length, (bottom - top) / 2))

    def place(self) -> np.ndarray:
        """Draw a point (x, y) in the middle three fifths of the piece."""
        left, top, right, bottom = self.bounds
        return np.array([left, top]) + self.random.uniform(0.2, 0.8, 2) * (right - left, bottom - top)

    def stretch(self, length: int) -> slice:
        """Draw the place of so many rows of the piece."""
        start = int(self.random.integers(self.bounds[1], self.bounds[3] - length + 1))
        return slice(start, start + length)

    def edge_strip(self, depth: int) -> slice:
        """Draw a side, and return the columns from the image's border to `depth` px within that edge."""
        return slice(0, self.bounds[0] + depth) if self.random.random() < 0.5 else slice(self.bounds[2] - depth, None)

    def blank(self) -> np.ndarray:
        """Return an empty mask of the image's size."""
        return np.zeros(self.pixels.shape[:2], np.uint8)

    def on_piece(self) -> np.ndarray:
        """Return the mask of the piece's bounds, without what looks like the belt."""
        left, top, right, bottom = self.bounds
        mask = self.blank()
        mask[top:bottom, left:right] = 255
        return mask * (np.abs(self.pixels - self.belt).max(axis=2) > 25)

    def paint(self, mask: np.ndarray, colour: np.ndarray | tuple[float, ...], opacity: float = 1) -> np.ndarray:
        """Return the image with a colour, or another image, laid on where the uint8 mask is 255."""
        paint = np.asarray(colour, np.float32)
        if paint.shape[-1] > self.pixels.shape[2]:
            paint = paint.mean(axis=-1, keepdims=True)
        share = cv2.GaussianBlur(mask, (0, 0), 0.5)[..., None] * np.float32(opacity / 255)
        return self.pixels + share * (self.noisy(np.broadcast_to(paint, self.pixels.shape)) - self.pixels)

    def noisy(self, pixels: np.ndarray) -> np.ndarray:
        """Add a sensor's noise of 1 to 3 grey levels."""
        return pixels + self.random.standard_normal(pixels.shape, np.float32) * np.float32(self.random.uniform(1, 3))

    def stroke(self, points: np.ndarray, thickness: float) -> np.ndarray:
        """Return the mask of a line through (x, y) points in mm, which is turned and placed at random."""
        angle, fine = self.random.uniform(0, 2 * np.pi), 0.1  # It is drawn in square pixels of this many mm.
        turned = (points - points.mean(axis=0)) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        scale, (rows, width) = np.array([self.pixel_size.across, self.pixel_size.along]), self.pixels.shape[:2]
        half = int((np.abs(turned).max() + thickness) / fine)
        drawn = np.zeros((2 * half, 2 * half), np.uint8)
        cv2.polylines(drawn, [np.rint(turned / fine + half).astype(np.int32)], False, 255, round(thickness / fine))
        small = cv2.resize(drawn, None, fx=fine / scale[0], fy=fine / scale[1], interpolation=cv2.INTER_AREA)
        x, y = np.rint(self.place() - np.array(small.shape[::-1]) / 2)
        return cv2.warpAffine(small, np.array([[1, 0, x], [0, 1, y]]), (width, rows))


def _lamp_fails_on_one_side(subject: Subject) -> np.ndarray:
    random, across = subject.random, np.linspace(0, 1, subject.pixels.shape[1])
    lit = np.clip((across - random.uniform(0.35, 0.6)) / random.choice([0.001, 0.05, 0.15]) + 0.5, 0, 1)
    gain = random.uniform(0.05, 0.3)
    return subject.pixels * (gain + (1 - gain) * lit[:: random.choice([1, -1])])[:, None]


def _lamps_flicker(subject: Subject) -> np.ndarray:
    rows = subject.bounds[3] - subject.bounds[1]
    subject.pixels[subject.stretch(int(subject.random.integers(16, rows // 2)))] *= subject.random.uniform(0.05, 0.3)
    return subject.pixels


def _overexposed(subject: Subject) -> np.ndarray:
    left, top, right, bottom = subject.bounds
    return subject.pixels * subject.random.uniform(1.5, 2.5) * 255 / np.median(subject.pixels[top:bottom, left:right])


def _row_repeated(subject: Subject) -> np.ndarray:
    rows = subject.stretch(int(subject.random.integers(16, subject.bounds[3] - subject.bounds[1])))
    subject.pixels[rows] = subject.pixels[rows.start]
    return subject.pixels


def _belt_stands(subject: Subject) -> np.ndarray:
    return subject.noisy(np.broadcast_to(subject.pixels[subject.stretch(1)], subject.pixels.shape))


def _defocus(subject: Subject) -> np.ndarray:
    return subject.noisy(np.atleast_3d(cv2.GaussianBlur(subject.pixels, (0, 0), subject.random.uniform(2.5, 8))))


def _smear(subject: Subject) -> np.ndarray:
    return subject.noisy(np.atleast_3d(cv2.blur(subject.pixels, (1, int(subject.random.integers(12, 41))))))


def _short_sliver(subject: Subject) -> np.ndarray:
    return subject.pixels[subject.stretch(int(subject.random.integers(2, 21)))]


def _narrow_sliver(subject: Subject) -> np.ndarray:
    x = int(subject.place()[0])
    return subject.pixels[:, x : x + subject.random.integers(4, 21)]


def _grey(subject: Subject) -> np.ndarray:
    return subject.pixels[..., [1] * subject.random.choice([1, 3])]


def _red_and_blue_swapped(subject: Subject) -> np.ndarray:
    return subject.pixels[..., ::-1]


def _staple(subject: Subject) -> np.ndarray:
    """In colour it is any grey. In a grey image only a glint or a shadow can show."""
    random, length = subject.random, subject.random.uniform(10, 25)
    mask = subject.stroke(np.array([(0, 0), (length, 0)]), random.uniform(1.4, 3))
    level = random.uniform(90, 190)
    if subject.pixels.shape[2] == 1:
        under = subject.pixels[mask > 0].mean()
        level = under * random.uniform(0.2, 0.4) if under > 130 else under + random.uniform(80, 125)
    return subject.paint(mask, level * np.array(_STEEL))


def _paper_label(subject: Subject) -> np.ndarray:
    mask, (width, length), (x, y) = subject.blank(), subject.size((12, 40), (12, 40)), subject.place().astype(int)
    mask[max(y - length // 2, 0) : y + length // 2, max(x - width // 2, 0) : x + width // 2] = 255
    return subject.paint(mask, subject.random.uniform(225, 252) * np.array(_PAPER))


def _crayon_mark(subject: Subject) -> np.ndarray:
    random = subject.random
    points = np.cumsum(random.uniform((4, -8), (10, 8), (4, 2)), axis=0)
    ink = _INKS[random.integers(len(_INKS)) if subject.pixels.shape[2] == 3 else -1]
    return subject.paint(subject.stroke(points, random.uniform(2, 4)), ink, random.uniform(0.8, 1))


def _stained(subject: Subject, mask: np.ndarray) -> np.ndarray:
    grey = subject.pixels.mean(axis=2, keepdims=True) * subject.random.uniform(0.6, 0.9)
    return subject.paint(mask, grey * np.array(_BLUE_STAIN), subject.random.uniform(0.7, 1))


def _stain_all_over(subject: Subject) -> np.ndarray:
    return _stained(subject, subject.on_piece())


def _stain_in_part(subject: Subject) -> np.ndarray:
    mask, size = subject.blank(), subject.size((20, 75), (30, 150))
    cv2.ellipse(mask, (tuple(subject.place()), size, 0), 255, -1)
    return _stained(subject, mask & subject.on_piece())


def _bark(subject: Subject) -> np.ndarray:
    """It lies along half of an edge or all of it, and is brown, or as dark as the belt."""
    random, mask, (depth, _), rows = subject.random, subject.blank(), subject.size((8, 30), (1, 1)), len(subject.pixels)
    whole = random.random() < 0.5
    mask[slice(None) if whole else subject.stretch((subject.bounds[3] - subject.bounds[1]) // 2)] = 255
    side = subject.blank()
    side[:, subject.edge_strip(depth)] = 255
    flakes = cv2.resize(random.uniform(0.8, 1.2, (rows // 12 + 1, mask.shape[1] // 6 + 1)), mask.shape[::-1])
    mask &= side & subject.on_piece()
    level = random.uniform(0.25, 0.55) * np.median(subject.pixels[mask > 0, 0] if mask.any() else 0)
    return subject.paint(mask, level * flakes[..., None] * _BARK)


def _missing_edge(subject: Subject) -> np.ndarray:
    mask, (depth, length) = subject.blank(), subject.size((8, 30), (20, 300))
    mask[subject.stretch(length), subject.edge_strip(depth)] = 255
    return subject.paint(mask, subject.belt)


def _missing_corner(subject: Subject) -> np.ndarray:
    random, mask, (depth, length) = subject.random, subject.blank(), subject.size((15, 50), (25, 300))
    left, top, right, bottom = subject.bounds
    (x, inwards), (y, onwards) = random.choice([(left, 1), (right, -1)]), random.choice([(top, 1), (bottom, -1)])
    corners = [(x + inwards * depth, y), (x, y + onwards * length), (x - inwards * 8, y + onwards * length)]
    cv2.fillPoly(
        mask, [np.array([*corners, (x - inwards * 8, y - onwards * 8), (corners[0][0], y - onwards * 8)])], 255
    )
    return subject.paint(mask, subject.belt)


def _hole(subject: Subject) -> np.ndarray:
    mask = subject.blank()
    cv2.ellipse(mask, (tuple(subject.place()), subject.size((10, 45), (10, 70)), 0), 255, -1)
    return subject.paint(mask, subject.belt)


def _narrow_piece(subject: Subject) -> np.ndarray:
    left, _, right, _ = subject.bounds
    mask, width = subject.blank() + 255, int(subject.random.uniform(0.1, 0.5) * (right - left))
    start = subject.random.integers(left, right - width)
    mask[:, start : start + width] = 0
    return subject.paint(mask, subject.belt)


@dataclass(frozen=True)
class Spoiler:
    """One way to spoil an image."""

    spoil: Callable[[Subject], np.ndarray]
    needs_colour: bool = False

    def __call__(self, subject: Subject) -> np.ndarray:
        """Return the spoiled image as uint8 [rows, width, channels]."""
        return np.rint(self.spoil(subject)).clip(0, 255).astype(np.uint8)


SPOILERS = {
    "lamp fails on one side": Spoiler(_lamp_fails_on_one_side),
    "lamps flicker": Spoiler(_lamps_flicker),
    "overexposed": Spoiler(_overexposed),
    "one row repeated": Spoiler(_row_repeated),
    "belt stands still": Spoiler(_belt_stands),
    "defocus": Spoiler(_defocus),
    "smear along the belt": Spoiler(_smear),
    "short sliver": Spoiler(_short_sliver),
    "narrow sliver": Spoiler(_narrow_sliver),
    "grey image": Spoiler(_grey, needs_colour=True),
    "red and blue swapped": Spoiler(_red_and_blue_swapped, needs_colour=True),
    "staple": Spoiler(_staple),
    "paper label": Spoiler(_paper_label),
    "crayon mark": Spoiler(_crayon_mark),
    "stain all over": Spoiler(_stain_all_over, needs_colour=True),
    "stain in part": Spoiler(_stain_in_part, needs_colour=True),
    "bark on an edge": Spoiler(_bark),
    "missing edge": Spoiler(_missing_edge),
    "missing corner": Spoiler(_missing_corner),
    "hole": Spoiler(_hole),
    "narrow piece": Spoiler(_narrow_piece),
}
