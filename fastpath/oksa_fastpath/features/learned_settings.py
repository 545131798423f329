"""Learned features as a recipe stores them: two small convolutional networks, in whole numbers."""

import numpy as np

from oksa_fastpath.features.block_settings import BlockSettings
from oksa_fastpath.networks.layers import Convolution, Layer, check_array, plane_shapes

CELL = 8  # px a side of a block, at the working scale
MAX_SCALE = 16  # image px to one working px
STEP = 32  # working rows that a network takes at a time, and its coarsest stride
PATCH, VIEWS = 40, 2  # px a side of the pictures that the judge gets of a candidate, and their number
INPUT_UNIT, UNIT = 1024, 256  # what stands for 1.0 in a network's input, and in its layers

# The bank's outputs for a block: is it part of a defect; is each of its quarters; how far the defect's left, top,
# right and bottom lie from its centre, in blocks; and a score for each class.
DEFECT, QUARTERS, SIDES, CLASSES = 0, 1, 5, 9


class LearnedSettings(BlockSettings, frozen=True, kw_only=True, eq=False, tag="learned"):
    """The bank looks at every block. The judge looks closer at each candidate."""

    classes: tuple[str, ...]  # as the labels named them
    bank: list[Convolution]
    judge: list[Convolution]
    verdict: list[Layer]  # from the means of the judge's last plane and the box's size, to sound and each class
    correction: Layer  # from that whole plane, to how far each side of the box moves out, as a share of its size

    def __post_init__(self) -> None:
        if self.block % CELL or not 1 <= self.scale <= MAX_SCALE:
            raise ValueError(f"the block is {self.block} px; use a multiple of {CELL}, up to {CELL * MAX_SCALE}")
        bank, judge = plane_shapes(self.bank), plane_shapes(self.judge)
        if not self.classes or bank[-1][0] != CELL or bank[-1][1] < CLASSES + len(self.classes):
            raise ValueError("the bank does not give each block a score for each class")
        if judge[0][1] != VIEWS * self.channels or self.channels not in (1, 3):
            raise ValueError("the bank takes 1 or 3 channels, and the judge as many for each view")
        if any(PATCH % stride for stride, _ in judge):
            raise ValueError("the judge's strides do not divide its patch")
        stride, width = judge[-1]
        check_array("correction", self.correction.weights, np.float32, (PATCH // stride) ** 2 * width, 4)
        width += 2
        for layer in self.verdict:
            check_array("verdict", layer.weights, np.float32, width, None)
            width = layer.weights.shape[1]
        if not self.verdict or width != 1 + len(self.classes):
            raise ValueError("the judge does not give a score for each class")

    @property
    def scale(self) -> int:
        """Image px to one working px."""
        return self.block // CELL

    @property
    def channels(self) -> int:
        return self.bank[0].weights.shape[2]
