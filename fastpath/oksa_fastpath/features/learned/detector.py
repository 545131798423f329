"""The detector network, which runs down a face a step at a time and gives each block its features."""

from typing import Any

import numpy as np

from oksa_fastpath.features.extractor import BlockFeatures, FeatureStream
from oksa_fastpath.features.learned.block_head import PackedHead, pack_head, read_row, room_for_row
from oksa_fastpath.features.learned.inputs import APPEARANCE, prepare_block_row
from oksa_fastpath.features.learned.light import measure_light, shrink, tile_gains
from oksa_fastpath.features.learned_settings import WORKING_BLOCK, BlockHead
from oksa_fastpath.kernels.compiled import kernel, step
from oksa_fastpath.kernels.row_buffer import RowBuffer
from oksa_fastpath.networks.convolution import Program, first_position, new_rows, run_layers
from oksa_fastpath.networks.layers import STEP_ROWS, Convolution
from oksa_fastpath.networks.network import Network
from oksa_fastpath.regions.region import FaceImage

BAND = STEP_ROWS // WORKING_BLOCK  # block rows in a step
_BELT_SEEN = 16  # working px of belt that an 8-bit detector sees on each side of the piece, at least


def feature_names(classes: tuple[str, ...], by_centres: bool = False) -> list[str]:
    """Return the names of a block's features, in their order."""
    quarters = [f"{row} {column} quarter" for row in ("upper", "lower") for column in ("left", "right")]
    if by_centres:
        quarters = ["centredness", "unused 1", "unused 2", "unused 3"]
    sides = [f"distance to the {side}" for side in ("left", "top", "right", "bottom")]
    return ["suspicion", *quarters, *sides, *(f"like {name}" for name in classes), *APPEARANCE]


class Detector:
    """The detector of a recipe. `scale` is image px to a working px, and `light_memory` as in `LearnedTuning`."""

    def __init__(self, layers: list[Convolution], head: BlockHead | None, scale: int, light_memory: float) -> None:
        self.network, self.scale, self.light_memory = Network(layers), scale, light_memory
        self.channels, self.head = layers[0].weights.shape[2], tuple(pack_head(head))
        self.gain_type = np.uint16 if head else np.float32
        self.rows_below = int(head is not None)  # block rows that the head reads under a block's own
        self.lookahead = (self.network.lookahead + self.rows_below * STEP_ROWS) * scale  # image rows


class DetectorStream(FeatureStream):
    """One face on its way through the detector."""

    def __init__(self, detector: Detector, width: int) -> None:
        self._detector, columns = detector, -(-width // (WORKING_BLOCK * detector.scale))
        self._workspace = detector.network.workspace(columns * WORKING_BLOCK)
        self._gains = np.empty(-(-width // detector.scale) * detector.channels, detector.gain_type)
        self._light_sums = np.zeros(detector.channels + 1)
        self._lights = RowBuffer(np.float32, detector.channels)  # at each step

    def extract(self, image: FaceImage, first: int, last: int, values: np.ndarray) -> BlockFeatures:
        detector, done = self._detector, len(self._lights.rows)
        steps = -(-min(last + detector.rows_below, len(values)) // BAND)
        scale, ahead = detector.scale, detector.network.lookahead
        top = done * STEP_ROWS + ahead if done else 0
        pixels = shrink(image.pixels[top * scale : (steps * STEP_ROWS + ahead) * scale], scale)
        light = detector.light_memory, self._light_sums, self._lights.extend_to(steps), self._gains
        room = np.empty(room_for_row(*values.shape[1:]), np.float32)
        _take_steps(self._workspace.program, detector.head, pixels, top, image.spans, scale, light, done, room, values)
        return BlockFeatures(values[:last], self._lights.rows)


@kernel
def _take_steps(
    program_fields: tuple[np.ndarray, ...],
    head_fields: tuple[Any, ...],
    pixels: np.ndarray,
    top: int,
    spans: np.ndarray,
    scale: int,
    light: tuple[float, np.ndarray, np.ndarray, np.ndarray],
    done: int,
    room: np.ndarray,
    features: np.ndarray,
) -> None:
    """Take the steps that follow the `done` ones, until each has a light. `pixels` starts at the working row `top`.

    A step's new rows update the light, are divided by it, and pass the layers and the head while they are in the cache.
    The steps below position 0 share the light of the one at 0.
    """
    program, head, (light_memory, light_sums, lights, gains) = Program(*program_fields), PackedHead(*head_fields), light
    source, last, height = program.planes[0], program.planes[len(program.layers)], len(features) * WORKING_BLOCK
    start, below = done * STEP_ROWS if done else first_position(source), int(len(head.gate) > 0)
    for position in range(start, len(lights) * STEP_ROWS, STEP_ROWS):
        (first, end), own = new_rows(source, position, height), max(position, 0)
        if position == start or position > 0:
            measured = pixels[first - top : own + STEP_ROWS + source.lead - top]
            measure_light(measured, light_memory, light_sums, lights[own // STEP_ROWS])
            tile_gains(lights[own // STEP_ROWS], program.arena, gains)
        left, right = 0, source.width
        if below:  # A 16-bit network keeps to what it has always seen.
            rows = spans[max(position - STEP_ROWS, 0) * scale : (own + STEP_ROWS + source.lead) * scale]
            left, right = _columns_to_see(rows, scale, source.width)
        for row in range(first, end, WORKING_BLOCK):
            prepare_block_row(pixels[row - top :], gains, source, program.arena, row, (left, right), features)
        run_layers(program, position, height, left, right)
        first, end = new_rows(last, position, height)
        for row in range(max(first - below, 0), end if end == len(features) else end - below):
            read_row(program, head, row, left // WORKING_BLOCK, right // WORKING_BLOCK, room, features)


@step
def _columns_to_see(spans: np.ndarray, scale: int, width: int) -> tuple[int, int]:
    """Return the working columns that hold the piece in these rows and some belt, in whole pixels of every plane."""
    left, right = 1 << 30, 0
    for y in range(len(spans)):
        left, right = min(left, spans[y, 0] if spans[y, 1] else 1 << 30), max(right, spans[y, 1])
    if not right:
        return 0, 0
    first, end = (left // scale - _BELT_SEEN) // STEP_ROWS, -((-right // scale - _BELT_SEEN) // STEP_ROWS)
    return max(first * STEP_ROWS, 0), min(end * STEP_ROWS, width)
