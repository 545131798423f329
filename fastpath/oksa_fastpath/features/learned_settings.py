"""Learned features as a recipe stores them: two small convolutional networks, in whole numbers."""

from typing import Annotated

import numpy as np
from msgspec import Meta, field

from oksa_fastpath.features.block_settings import BlockSettings
from oksa_fastpath.networks.layers import Convolution, Layer, check_array, check_layers, plane_shapes
from oksa_fastpath.storage import Stored

# The networks see the image at a working scale, at which a block is WORKING_BLOCK px a side.
WORKING_BLOCK = 8
MAX_SCALE = 16  # image px to one working px
PATCH, VIEWS = 40, 2  # px a side of the patches that the patch classifier gets of a candidate, and their number
HIDDEN = 64  # units of the block head's perceptron
INPUT_UNIT, UNIT = 1024, 256  # what stands for 1.0 in a 16-bit network's input, and in its layers
BYTE_INPUT_UNIT = 128  # an 8-bit network's input for a pixel as bright as the light

# Where the detector's outputs for a block start: the logit that it is part of a defect; the same for each of its
# quarters; how far the defect's left, top, right and bottom lie from its centre, in blocks; and each class's logit.
DEFECT, QUARTERS, SIDES, CLASSES = 0, 1, 5, 9

Share = Annotated[float, Meta(ge=0, le=1)]
Blocks = Annotated[float, Meta(ge=0, le=8)]


class LearnedTuning(Stored, frozen=True, kw_only=True):
    """How the networks' outputs become boxes and descriptions."""

    light_memory: Share  # of the running light estimate is kept at each step
    least_vote: Share  # the suspicion below which a block has no vote on its defect's sides
    agreement: Share  # the IoU of two neighbours' boxes that makes them one defect
    agreement_range: Blocks  # from the neighbours, within which those boxes are compared
    least_peak: Share  # of the region's highest suspicion; a box with less is the fringe of another
    merge_overlap: Share  # of the smaller box; boxes that share more are one defect
    overhang: Annotated[float, Meta(ge=0, le=0.5)]  # blocks by which a box may leave its region
    growth: Blocks  # added to each side of a box
    box_correction: Share  # of the patch classifier's correction is applied
    most_box_correction: Annotated[float, Meta(ge=0, le=1)]  # blocks
    patch_weight: Share  # of the patch classifier in a description; the rest is the detector's
    class_sharpness: Annotated[int, Meta(ge=1, le=8)]  # a power on class shares, so few nodes straddle two classes


# These are our own choices, made while developing on lumber; none is from a paper. Recipes of
# format 1 rely on them, so they never change: training stores its own. The light is that of about 250 working rows.
FORMAT_1_TUNING = LearnedTuning(
    light_memory=0.87,
    least_vote=0.1,
    agreement=0.4,
    agreement_range=3.0,
    least_peak=0.7,
    merge_overlap=0.3,
    overhang=0.5,
    growth=0.04,
    box_correction=0.45,
    most_box_correction=1.0,
    patch_weight=0.55,
    class_sharpness=3,
)


class CentreDecoding(Stored, frozen=True, kw_only=True):
    """How large defects are found by their centres.

    The outputs for a block's sides are then log(1 + distance), and that for its first quarter is the logit of its
    centredness: 1 in the middle of its defect, and 0 on the edge.
    """

    longest: Annotated[int, Meta(ge=1, le=64)]  # blocks. No block sees all of a longer region.
    agreement: Share  # the IoU from which two blocks' boxes are averaged
    same: Share  # a block's box is accounted for by a box with this IoU,
    within: Share  # or by one that holds this share of it
    least_centredness: Share  # of a further box in a region
    least_support: Share  # of a further box's blocks, that it must account for
    centredness_power: Share  # in a box's strength


class BlockHead(Stored, frozen=True, kw_only=True, eq=False):
    """The end of an 8-bit detector. A gate passes the few blocks that may be part of a defect on to a perceptron."""

    gate: Layer  # from a block's values in the detector's last plane, to the logit that it is part of a defect
    gate_level: Annotated[float, Meta(ge=-20, le=0)]  # a block with a lower logit keeps that, and has no other output
    layers: list[Layer]  # from the values of the 3 x 3 blocks around it, to all of its outputs
    centres: CentreDecoding | None  # for large defects
    peak_blocks: Annotated[int, Meta(ge=1, le=9)]  # the detector's opinion of a defect is that of so many of its blocks
    certainty_offset: Annotated[float, Meta(ge=-40, le=40)]  # the networks' joint logit at which certainty is 0.5


class LearnedSettings(BlockSettings, frozen=True, kw_only=True, eq=False, tag="learned"):
    """The detector network looks at every block. The patch classifier looks closer at each candidate."""

    classes: tuple[str, ...]  # as the labels named them
    detector: list[Convolution] = field(name="bank")
    patch_body: list[Convolution] = field(name="judge")
    # From the means of the body's last plane and the box's size, to logits for sound and each class.
    class_head: list[Layer] = field(name="verdict")
    # From that whole plane, to how far each side of the box moves out, as a share of its size.
    box_head: Layer = field(name="correction")
    tuning: LearnedTuning = FORMAT_1_TUNING
    block_head: BlockHead | None = None  # without it the networks have 16 bits, and the last plane holds the outputs
    describes_look: bool = False  # descriptions end with the outline's look, for a map with few classes to order it

    def __post_init__(self) -> None:
        if self.block % WORKING_BLOCK or not 1 <= self.scale <= MAX_SCALE:
            raise ValueError(
                f"the block is {self.block} px; use a multiple of {WORKING_BLOCK}, up to {WORKING_BLOCK * MAX_SCALE}"
            )
        stride, outputs = plane_shapes(self.detector)[-1]
        if head := self.block_head:
            check_array("the gate", head.gate.weights, np.float32, outputs, 1)
            outputs = check_layers("the block head", head.layers, 9 * outputs)
            if [len(layer.bias) for layer in head.layers] != [HIDDEN, CLASSES + len(self.classes)]:
                raise ValueError(f"the block head has one hidden layer of {HIDDEN} units, and a score for each class")
        if any((layers[0].scales is None) != (head is None) for layers in (self.detector, self.patch_body)):
            raise ValueError("networks of 8 bits go with a block head")
        if not self.classes or stride != WORKING_BLOCK or outputs < CLASSES + len(self.classes):
            raise ValueError("the detector does not give each block a score for each class")
        self._check_patch_classifier()

    def _check_patch_classifier(self) -> None:
        planes = plane_shapes(self.patch_body)
        if planes[0][1] != VIEWS * self.channels or self.channels not in (1, 3):
            raise ValueError("the detector takes 1 or 3 channels, and the patch classifier as many for each view")
        if any(PATCH % stride for stride, _ in planes):
            raise ValueError("the patch classifier's strides do not divide its patch")
        stride, width = planes[-1]
        check_array("the box head", self.box_head.weights, np.float32, (PATCH // stride) ** 2 * width, 4)
        if check_layers("the class head", self.class_head, width + 2) != 1 + len(self.classes):
            raise ValueError("the patch classifier does not give a score for each class")

    @property
    def scale(self) -> int:
        """Image px to one working px."""
        return self.block // WORKING_BLOCK

    @property
    def channels(self) -> int:
        """The channels of the images that the networks take: 1 or 3."""
        return self.detector[0].weights.shape[2]
