"""A recipe: everything that inspects and grades a piece, in one file."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.settings import FeatureSettings
from oksa_fastpath.grading import Grading
from oksa_fastpath.recipe.boundaries import MAX_CLASSES, Boundaries
from oksa_fastpath.recipe.exposure import Exposure
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.norms import Norms
from oksa_fastpath.recipe.packed import HASHED_APART, PACKED_RECIPE_FILE, hash_core, hash_revision
from oksa_fastpath.recipe.teaching import Examples, Memory
from oksa_fastpath.regions.belt import Belt
from oksa_fastpath.result import MISSING, UNKNOWN, PixelSize
from oksa_fastpath.storage import FileFormat, Stored, always_stored, stored_fields

MOST_SCALE_CHANGE = 1.25  # between a camera's pixel size and the recipe's, either way


class CrackJoining(Stored, frozen=True, kw_only=True):
    """When outlines in a row are one crack."""

    max_gap: Annotated[float, Meta(ge=0, le=64)]  # blocks between two of them
    elongation: Annotated[float, Meta(ge=1, le=1000)]  # length over width in mm, from which an outline counts as thin


# These are our own choices. Recipes of format 1 rely on them, so they never change.
FORMAT_1_CRACK_JOINING = CrackJoining(max_gap=2.0, elongation=4.0)


class Recipe(Stored, frozen=True, kw_only=True, eq=False, dict=True):
    """Everything that decides a piece's result, apart from the camera's calibration and pixel size."""

    channels: Literal[1, 3]
    belt: Belt | None  # None when the piece fills the image
    exposure: Exposure
    features: FeatureSettings
    detection: Map
    recognition: Map
    boundaries: Boundaries
    grading: Grading
    outline_margin: tuple[int, int] = always_stored((0, 0))  # px added on each side, across and along
    pixel_size: PixelSize | None = always_stored(None)  # of the training images; a station states its own
    trained_on: str = always_stored("")  # the folder of images, where the studio looks for samples
    crack_joining: CrackJoining = FORMAT_1_CRACK_JOINING
    bit_depth: Annotated[int, Meta(ge=8, le=16)] | None = None  # that the camera fills in 16-bit image files
    norms: Norms | None = None  # None in a recipe of Oksa 0.1, which gets only the checks that need no training
    memory: Memory | None = None
    examples: Examples | None = None

    def __post_init__(self) -> None:
        painted = self.boundaries
        if (painted.detection_map, painted.recognition_map) != (self.detection.hash, self.recognition.hash):
            raise OksaError("the boundaries were made for another map; paint this recipe, or push the whole recipe")
        if (len(painted.detection), len(painted.recognition)) != (self.detection.nodes, self.recognition.nodes):
            raise OksaError("the boundaries do not have one class for each node")
        if self.belt and not len(self.belt.low) == len(self.belt.high) == self.channels:
            raise OksaError("the belt's colour does not have the recipe's channels")
        if not all(0 <= margin <= self.features.block // 2 for margin in self.outline_margin):
            raise OksaError("the outline margin is 0 to half a block")
        for name in {each.label.class_name for each in self.examples.shown} if self.examples else ():
            if name not in painted.class_names:
                raise OksaError(f"an example shows the class '{name}', but the recipe has no such class")
        self.grading.check_classes(painted.class_names[1:])

    @cached_property
    def revision(self) -> str:
        """The content hash by which histories, records and the PLC know this recipe. It never changes."""
        return hash_revision(self._hashed_fields())

    @cached_property
    def core_hash(self) -> str:
        """The hash of the trained fields, without boundaries and grading."""
        return hash_core(self._hashed_fields())

    @cached_property
    def trained_hash(self) -> str:
        """The same without the pixel size and the examples, which people may change at any time."""
        return hash_core(
            {name: field for name, field in self._hashed_fields().items() if name not in ("pixel_size", "examples")}
        )

    def _hashed_fields(self) -> dict[str, Any]:
        return {name: field.hash if name in HASHED_APART else field for name, field in stored_fields(self).items()}

    @property
    def missing_class(self) -> str:
        """The class of what a piece lacks. It is UNKNOWN where the recipe has its own use for MISSING or its number.

        Rules that were written for a class or a group of that name must not come to pass a broken piece.
        """
        names = self.boundaries.class_names
        taken = MISSING in names or MISSING in self.grading.rules.groups or len(names) == MAX_CLASSES
        return UNKNOWN if taken else MISSING

    def check_pixel_size(self, pixel_size: PixelSize | None) -> None:
        """Raise OksaError if images of this pixel size would show the surface at another scale than training did."""
        own = self.pixel_size
        if own and pixel_size:
            ratios = pixel_size.across / own.across, pixel_size.along / own.along
            if max(*ratios, 1 / min(ratios)) > MOST_SCALE_CHANGE:
                raise OksaError(
                    f"the images have {pixel_size.across:g} x {pixel_size.along:g} mm per pixel, but the recipe was "
                    f"trained on {own.across:g} x {own.along:g}, and holds only within a factor of "
                    f"{MOST_SCALE_CHANGE:g}; set the camera to that scale, or train on its images"
                )

    def replace(self, **changes: Any) -> "Recipe":
        """Return a checked copy with some fields changed."""
        return Recipe(**structs.asdict(self) | changes)

    @staticmethod
    def load(path: str | Path) -> "Recipe":
        """Read a recipe file of any released format, or raise OksaError."""
        return RECIPE_FILE.load(path)

    def save(self, path: str | Path) -> None:
        """Write the recipe so that a power cut leaves the old file or the new one."""
        RECIPE_FILE.save(self, path)


RECIPE_FILE: FileFormat[Recipe] = PACKED_RECIPE_FILE.read_as(Recipe)
