"""A recipe: everything that judges a piece, in one file."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.settings import Belt, Exposure, FeatureSettings
from oksa_fastpath.grading import Grading
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE, hash_core, hash_revision
from oksa_fastpath.result import PixelSize
from oksa_fastpath.storage import FileFormat, Stored, always_stored, stored_fields


class Recipe(Stored, frozen=True, kw_only=True, eq=False, dict=True):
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
        self.grading.check_classes(painted.defect_classes)

    @cached_property
    def revision(self) -> str:
        """The content hash by which histories, records and the PLC know this recipe. It never changes."""
        return hash_revision(stored_fields(self), (self.detection.hash, self.recognition.hash))

    @cached_property
    def core_hash(self) -> str:
        """The hash of the trained fields, without boundaries and grading."""
        return hash_core(stored_fields(self), (self.detection.hash, self.recognition.hash))

    def replace(self, **changes: Any) -> "Recipe":
        """A checked copy with some fields changed."""
        return Recipe(**structs.asdict(self) | changes)

    @staticmethod
    def load(path: str | Path) -> "Recipe":
        return RECIPE_FILE.load(path)

    def save(self, path: str | Path) -> None:
        RECIPE_FILE.save(self, path)


RECIPE_FILE: FileFormat[Recipe] = PACKED_RECIPE_FILE.read_as(Recipe)
