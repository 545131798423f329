"""The pictures that a recipe keeps, and the samples that they become in training."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.teaching import Example, Examples, Snapshot
from oksa_tools.datasets import Label, Sample

_LEAST_WIDTH = 640  # px; a snapshot is not shrunk below this
_MOST_PIXELS = 400_000  # of a snapshot as stored. A longer image is cut into windows.
_LEAST_ROWS = 224


@dataclass(frozen=True)
class SnapshotSample(Sample):
    """A sample whose pixels come from a recipe. Its path only tells it from others."""

    snapshot: Snapshot | None = None

    def read(self) -> np.ndarray:
        assert self.snapshot
        return snapshot_pixels(self.snapshot)

    def size(self) -> tuple[int, int]:
        assert self.snapshot
        return self.snapshot.width, self.snapshot.rows


def image_hash(pixels: np.ndarray) -> str:
    """Return what tells an image from all others, wherever it is stored and whatever its name."""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()[:16]


def window_rows(size: tuple[int, int], block: int) -> int:
    """Return how many rows of an image of this width and height a snapshot holds."""
    width, rows = size
    scale = _scale(width, block)
    return min(rows, max(_MOST_PIXELS * scale**2 // width, _LEAST_ROWS * scale))


def take_snapshot(pixels: np.ndarray, name: str, block: int, rows: range, quality: int) -> Snapshot:
    """Return these rows of an image, for features with this block size."""
    window, scale = pixels[rows.start : rows.stop], _scale(pixels.shape[1], block)
    small = cv2.resize(window, [-(-side // scale) for side in window.shape[1::-1]], interpolation=cv2.INTER_AREA)
    settings = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    jpeg = cv2.imencode(
        ".jpg", small[..., ::-1] if small.ndim == 3 else small, (*settings, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
    )
    return Snapshot(
        image=image_hash(pixels),
        name=name,
        top=rows.start,
        width=pixels.shape[1],
        rows=len(window),
        jpeg=bytes(jpeg[1]),
    )


def snapshot_pixels(snapshot: Snapshot) -> np.ndarray:
    """Return uint8 [rows, width, 3] in RGB, or [rows, width], at the size that the image had."""
    pixels = cv2.imdecode(np.frombuffer(snapshot.jpeg, np.uint8), cv2.IMREAD_UNCHANGED) if snapshot.jpeg else None
    if pixels is None or not 0 < snapshot.width * snapshot.rows <= 256 * pixels.shape[0] * pixels.shape[1]:
        raise OksaError(f"the recipe's picture of {snapshot.name} is damaged")
    pixels = cv2.resize(pixels, (snapshot.width, snapshot.rows), interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels)


def labels_within(labels: Iterable[Label], snapshot: Snapshot) -> list[Label]:
    """Return those of an image's labels that reach into a snapshot, in its px and cut to it."""
    within = []
    for label in labels:
        x, y, width, height = label.bbox
        top, bottom = max(y - snapshot.top, 0), min(y + height - snapshot.top, snapshot.rows)
        if bottom > top:
            polygons = tuple(tuple((float(px), float(py - snapshot.top)) for px, py in each) for each in label.polygons)
            bbox = float(x), float(top), float(width), float(bottom - top)
            within.append(structs.replace(label, bbox=bbox, polygons=polygons))
    return within


def _scale(width: int, block: int) -> int:
    return max(min(block // 8, width // _LEAST_WIDTH), 1)


def snapshot_of(example: Example, examples: Examples) -> Snapshot:
    """Return the picture that an example lies in, or raise OksaError."""
    for snapshot in examples.snapshots:
        if snapshot.image == example.image and holds(snapshot, example.label):
            return snapshot
    raise OksaError("the recipe lacks the picture of an example")


def holds(snapshot: Snapshot, label: Label) -> bool:
    """Tell whether the middle of a label on the whole image lies in a snapshot of it."""
    return snapshot.top <= label.bbox[1] + label.bbox[3] / 2 < snapshot.top + snapshot.rows
