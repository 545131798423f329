"""The inspector for image files."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oksa_fastpath import Calibration, Inspector, Recipe
from oksa_fastpath.result import PixelSize
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.matching import Matching, match_inspection
from oksa_tools.evaluation.repainting import repaint


@dataclass(frozen=True)
class FileInspector:
    """The line's inspector, on image files. It travels to a cluster's workers without its kernels."""

    recipe: Recipe
    pixel_size: PixelSize | None = None
    calibration: Calibration | None = None

    @property
    def knows_millimetres(self) -> bool:
        """Whether a pixel size was given, or is in the recipe."""
        return bool(self.pixel_size or self.recipe.pixel_size)

    @cached_property
    def inspector(self) -> Inspector:
        """The inspector, which is made on first use."""
        return Inspector(self.recipe, self.pixel_size, self.calibration)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileInspector, (self.recipe, self.pixel_size, self.calibration)


def match_under_each(variants: list[FileInspector], sample: Sample) -> list[Matching]:
    """Match a sample's labels with what each variant finds. They share their maps, so the blocks are placed once."""
    inspection, matchings = variants[0].inspector.inspect_face(sample.read()), []
    for variant in variants:
        inspection = repaint(inspection, variant.inspector)
        matchings.append(match_inspection(sample.labels or [], inspection))
    return matchings
