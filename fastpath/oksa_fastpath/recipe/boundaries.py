"""Boundaries: the class of each node, which is what an engineer paints."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import MISSING, SOUND, UNKNOWN
from oksa_fastpath.storage import FileFormat, Stored

MAX_CLASSES = 255

# Okabe and Ito's colours, then Paul Tol's muted ones: both sets stay apart for colour-blind people.
PALETTE = (
    *("#009e73", "#e69f00", "#d55e00", "#cc79a7", "#0072b2", "#f0e442", "#56b4e9"),
    *("#882255", "#332288", "#999933", "#44aa99", "#aa4499", "#cc6677", "#117733"),
)


class SurfaceClass(Stored, frozen=True):
    """A class of the recognition map, with the colour that it is painted in."""

    name: Annotated[str, Meta(min_length=1, max_length=64)]
    colour: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]


class Boundaries(Stored, frozen=True, kw_only=True):
    """The painting of both maps."""

    detection_map: str  # the hashes of the maps that these boundaries were made for
    recognition_map: str
    classes: tuple[SurfaceClass, ...]  # the first is SOUND
    detection: bytes  # a Zone for each node
    recognition: bytes  # an index into `classes` for each node

    def __post_init__(self) -> None:
        names = self.class_names
        if names[:1] != [SOUND] or len(names) > MAX_CLASSES:
            raise ValueError(f"there are 1 to {MAX_CLASSES} classes, and the first is '{SOUND}'")
        if len(set(names)) < len(names):
            raise ValueError("two classes have the same name")
        if UNKNOWN in names:
            raise ValueError(f"the class name '{UNKNOWN}' is kept for looks that are far from every node")
        if max(self.detection, default=0) > Zone.SUSPECT or max(self.recognition, default=0) >= len(names):
            raise ValueError("a node has a class that does not exist")

    @property
    def class_names(self) -> list[str]:
        """The names that nodes can be painted with, SOUND first."""
        return [surface_class.name for surface_class in self.classes]

    @property
    def defect_classes(self) -> list[str]:
        """Every class that a defect can have."""
        return list(dict.fromkeys([*self.class_names[1:], MISSING, UNKNOWN]))


BOUNDARIES_FILE = FileFormat("boundaries", Boundaries, max_bytes=1 << 20)
