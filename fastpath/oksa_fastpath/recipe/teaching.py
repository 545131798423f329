"""What a recipe keeps of its teaching: the examples that people showed, and a memory of its training."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta, field, structs

from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.recipe.norms import MOST_WEIGHT, RARE_BIT
from oksa_fastpath.regions.look_axes import LOOKS
from oksa_fastpath.storage import Stored, content_hash

MAX_EXAMPLES = 5000
SAME_LOOK = 0.3  # a distance of scaled looks, within which a candidate is the example itself
LOOK_SIZE = 47  # the features of `regions.description.LOOK_NAMES`
_MOST_ENTRY = MOST_WEIGHT | RARE_BIT

Count = Annotated[int, Meta(ge=0, le=1 << 30)]
Side = Annotated[int, Meta(ge=1, le=1 << 20)]
Look = Annotated[bytes, Meta(min_length=4 * LOOK_SIZE, max_length=4 * LOOK_SIZE)]  # float32


class Snapshot(Stored, frozen=True, kw_only=True):
    """Rows of an image, over its whole width. The JPEG may be smaller by the working scale of the features."""

    image: str  # the content hash of the whole image's pixels
    name: str  # of that image, for people
    top: Count  # its row at which this begins
    width: Side  # px of the image
    rows: Side
    jpeg: bytes
    complete: bool = False  # All of its defects are marked.


class SideEffects(Stored, frozen=True, kw_only=True):
    """What an example changed outside itself, which is taken back when it is removed."""

    detection_map: str = ""  # the hash of the map that `opened` is for
    opened: tuple[tuple[Count, Annotated[int, Meta(ge=0, le=2)]], ...] = ()  # nodes made suspect, and their zones
    # Looks that became sound, and their entries in `SurfaceNorms.table`
    cleared: tuple[tuple[Annotated[int, Meta(ge=1, lt=LOOKS)], Annotated[int, Meta(ge=0, le=_MOST_ENTRY)]], ...] = ()
    added: tuple[str, ...] = ()  # the hashes of class norms and piece colours, without their names


class Example(Stored, frozen=True, kw_only=True):
    """A thing that someone has shown on an image, as a class or as SOUND.

    With a radius it is also a node of the recognition map, and renames each candidate whose look is that near and
    to which the map gives the same class as to it.
    """

    image: str  # as in `Snapshot`
    label: Label  # in px of the whole image
    look: Look
    confidence: Annotated[float, Meta(ge=0, le=1)] | None  # of the candidate that the recipe had there, if any
    node: Count | None = None  # that candidate's node on the recognition map
    block_node: Count | None = None  # the most suspect node of the detection map under it
    was: str = ""  # the class that the map gave it, SOUND and UNKNOWN included
    radius: Annotated[float, Meta(ge=0, le=1e6)] = 0  # in looks that are scaled by `Examples.look_scale`
    learned: bool = False  # the networks or the maps have been trained on it
    waits: bool = False  # The recipe still got it wrong when it was shown, or when it was last learned.
    side_effects: SideEffects | None = None

    @property
    def key(self) -> str:
        """What tells it from other examples: its image and its place."""
        return content_hash((self.image, [round(side) for side in self.label.bbox]))


class Examples(Stored, frozen=True, kw_only=True, dict=True):
    """The examples of a recipe, with the pictures that they were shown on."""

    shown: Annotated[tuple[Example, ...], Meta(max_length=MAX_EXAMPLES)]
    snapshots: tuple[Snapshot, ...]
    look_scale: Look  # one over each feature's spread among the candidates of the images

    def __post_init__(self) -> None:
        looks = np.frombuffer(b"".join([self.look_scale, *(each.look for each in self.shown)]), np.float32)
        if not np.isfinite(looks).all():
            raise ValueError("an example's look holds values that are not finite")

    @cached_property
    def hash(self) -> str:
        """The content hash, by which the examples enter the recipe's revision."""
        return content_hash(self)

    def renamed(self, names: Mapping[str, str]) -> "Examples":
        """Return the examples with their classes under new names."""

        def renamed(example: Example) -> Example:
            label = structs.replace(
                example.label, class_name=names.get(example.label.class_name, example.label.class_name)
            )
            return structs.replace(example, label=label, was=names.get(example.was, example.was))

        return structs.replace(self, shown=tuple(map(renamed, self.shown)))


class Remembered(Stored, frozen=True, kw_only=True):
    """A part of a training image, with what was known of it."""

    snapshot: Snapshot
    labels: tuple[Label, ...] = ()  # in px of the snapshot
    flawed: bool = False  # It has a defect somewhere.
    flaw_class: str | None = None
    held: bool = False  # It was held aside from training, and stays so.


class Repainted(Stored, frozen=True, kw_only=True):
    """What painting has made of an image's labels, in the folder that the recipe was trained on."""

    removed: tuple[Label, ...]  # as the label file has them
    added: tuple[Label, ...]


class Memory(Stored, frozen=True, kw_only=True, dict=True):
    """What it takes to learn on without the training images. The line does not use it."""

    images: tuple[Remembered, ...]
    boundaries: Boundaries  # as training left them, which tells what has been painted since
    good_only: bool
    class_counts: dict[str, Count]  # labels of each class in all that was learned; the images here favour rare ones
    weights: dict[str, bytes]  # of the networks, in float32; none for other features
    repainted: dict[str, Repainted] = field(default_factory=dict)  # by the image's path in that folder
    max_escape: Annotated[float, Meta(ge=0, le=100)] | None = None  # percent, if training was given one

    @cached_property
    def hash(self) -> str:
        """The content hash, by which the memory enters the recipe's revision."""
        return content_hash(self)
