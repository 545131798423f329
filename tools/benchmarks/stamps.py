"""A mark that no data set has: a ring of faint ink with a bar through it, of varying size, slant and shade."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from oksa_tools.datasets import Label, Sample

STAMP = "stamp"


def with_stamps(samples: list[Sample], folder: Path, seed: int) -> list[Sample]:
    """Write each colour image with one stamp on it to the folder, and return those with the stamps among the labels."""
    folder.mkdir(exist_ok=True)
    rng, stamped = np.random.default_rng(seed), []
    for sample in samples:
        pixels = sample.read()
        ink = _ink(pixels.shape[:2], rng)
        shade = np.array([0.45, 0.45, 0.6]) * rng.uniform(0.8, 1.25)
        cover = cv2.GaussianBlur(ink / 255 * rng.uniform(0.55, 1, ink.shape), (0, 0), 0.7)[..., None]
        path = folder / f"{sample.path.stem}.png"
        cv2.imwrite(str(path), (pixels * (1 - cover * (1 - shade))).astype(np.uint8)[..., ::-1])
        label = Label(STAMP, cv2.boundingRect(ink))
        stamped.append(replace(sample, path=path, labels=[*(sample.labels or []), label]))
    return stamped


def _ink(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    ink = np.zeros(shape, np.uint8)
    x, y = (rng.uniform(0.3, 0.7, 2) * shape[::-1]).astype(int).tolist()
    radii, angle = (rng.uniform(22, 40) * np.array([1, 0.45])).astype(int), rng.uniform(0, np.pi)
    reach = (radii * [np.cos(angle), np.sin(angle)]).astype(int).tolist()
    cv2.ellipse(ink, (x, y), radii.tolist(), rng.uniform(-10, 10), 0, 360, 255, 3)
    return cv2.line(ink, (x - reach[0], y - reach[1]), (x + reach[0], y + reach[1]), 255, 3)
