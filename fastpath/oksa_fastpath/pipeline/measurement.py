"""Stage 7: named outlines become defects with a place and a size in mm, and the fragments of a crack are joined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.pieces.descriptors import describe_box, describe_defect
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.pipeline.shape import PieceShape
from oksa_fastpath.recipe.recipe import CrackJoining
from oksa_fastpath.regions.cracks import join_cracks
from oksa_fastpath.regions.positions import locate_boxes
from oksa_fastpath.regions.region import FaceImage, Finding
from oksa_fastpath.result import NO_NODE, Defect, PixelSize

_BoxMm = tuple[float, float, float, float]


@dataclass(frozen=True)
class Gauge:
    """Measures defects."""

    pixel_size: PixelSize
    margin: tuple[int, int]  # px added on each side of an outline, across and along
    block: int  # px
    crack_joining: CrackJoining

    def measure(self, image: FaceImage, candidate: Candidate, name: str, face: int) -> Defect:
        """Return the defect that a candidate of this class is. Its place in mm is 0, 0 until `join`."""
        outline, (rows, columns, _) = candidate.outline, image.pixels.shape
        x, y, width, height = outline.bbox
        right, bottom = min(x + width + self.margin[0], columns), min(y + height + self.margin[1], rows)
        x, y = max(x - self.margin[0], 0), max(y - self.margin[1], 0)
        box = x, y, right - x, bottom - y
        return Defect(
            class_name=name,
            bbox=box,
            bbox_mm=(0.0, 0.0, _mm(box[2] * self.pixel_size.across), _mm(box[3] * self.pixel_size.along)),
            area_mm2=_mm(outline.fill * box[2] * self.pixel_size.across * box[3] * self.pixel_size.along),
            node=candidate.node,
            face=face,
            confidence=candidate.confidence,
            descriptors=describe_defect(image.pixels, outline, self.pixel_size),
        )

    def measure_findings(self, image: FaceImage, shape: PieceShape, findings: list[Finding], face: int) -> list[Defect]:
        """Return the defects that the checks have found."""
        across, along, defects = self.pixel_size.across, self.pixel_size.along, []
        for finding, box_mm in zip(findings, self.boxes_mm(image, shape, [each.box for each in findings]), strict=True):
            if finding.across_mm:
                box_mm = _mm(finding.across_mm[0]), box_mm[1], _mm(finding.across_mm[1]), box_mm[3]
            defect = Defect(
                class_name=finding.name,
                bbox=finding.box,
                bbox_mm=box_mm,
                area_mm2=_mm(finding.area * across * along),
                node=NO_NODE,
                face=face,
                descriptors=describe_box(image.pixels, *finding.box, finding.mask, across, along, True).tobytes(),
            )
            defects.append(defect)
        return defects

    def boxes_mm(self, image: FaceImage, shape: PieceShape, boxes: Sequence[Sequence[float]]) -> list[_BoxMm]:
        """Return boxes of the image, given in px, in mm from the piece's left edge and leading end."""
        if not boxes:
            return []
        fit = shape.width_px, shape.left, shape.slope, shape.leading_row
        sizes = (shape.width_mm, shape.length_mm), (float(self.pixel_size.across), float(self.pixel_size.along))
        located = locate_boxes(np.array(boxes, float), image.spans, image.pixels.shape[1], shape.rim, fit, *sizes)
        return list(map(tuple, located.tolist()))

    def join(self, image: FaceImage, shape: PieceShape, fragments: dict[Candidate, Defect]) -> list[Defect]:
        """Return a face's defects from its leading end, in their places, with the fragments of each crack joined."""
        boxes, measured = [candidate.outline.bbox for candidate in fragments], list(fragments.values())
        max_gap, aspect = self.crack_joining.max_gap * self.block, self.pixel_size.along / self.pixel_size.across
        classes = [fragment.class_name for fragment in measured]
        groups = join_cracks(boxes, classes, max_gap, aspect, self.crack_joining.elongation)
        defects = [self._merge([measured[index] for index in group]) for group in groups]
        defects.sort(key=lambda defect: (defect.bbox[1], defect.bbox[0]))
        places = self.boxes_mm(image, shape, [defect.bbox for defect in defects])
        return [structs.replace(defect, bbox_mm=place) for defect, place in zip(defects, places, strict=True)]

    def _merge(self, fragments: list[Defect]) -> Defect:
        """Return one defect whose box in px covers the fragments, with the node and descriptors of the largest."""
        if len(fragments) == 1:
            return fragments[0]
        x, y = (min(each.bbox[axis] for each in fragments) for axis in (0, 1))
        right, bottom = (max(each.bbox[axis] + each.bbox[axis + 2] for each in fragments) for axis in (0, 1))
        return structs.replace(
            max(fragments, key=lambda each: each.area_mm2),
            bbox=(x, y, right - x, bottom - y),
            area_mm2=_mm(sum(each.area_mm2 for each in fragments)),
        )


def _mm(value: float) -> float:
    """Round to the micrometre. `round(value, 3)` takes five times as long."""
    return round(1000 * value) / 1000
