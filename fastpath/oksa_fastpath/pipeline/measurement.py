"""Stage 7: named outlines become defects with a place and a size in mm, and the fragments of a crack are joined."""

from dataclasses import dataclass

from msgspec import structs

from oksa_fastpath.decision.pieces.descriptors import describe_box, describe_defect
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.recipe.recipe import CrackJoining
from oksa_fastpath.regions.cracks import join_cracks
from oksa_fastpath.regions.region import FaceImage, Finding, PixelBox
from oksa_fastpath.regions.silhouette import piece_rows, piece_width
from oksa_fastpath.result import NO_NODE, Defect, PixelSize


@dataclass(frozen=True)
class Gauge:
    """Measures defects and pieces."""

    pixel_size: PixelSize
    margin: tuple[int, int]  # px added on each side of an outline, across and along
    block: int  # px
    crack_joining: CrackJoining

    def measure(self, image: FaceImage, leading_end: int, candidate: Candidate, name: str, face: int) -> Defect:
        """Return the defect that a candidate of this class is. `leading_end` is the piece's first row."""
        outline, (rows, columns, _) = candidate.outline, image.pixels.shape
        x, y, width, height = outline.bbox
        right, bottom = min(x + width + self.margin[0], columns), min(y + height + self.margin[1], rows)
        x, y = max(x - self.margin[0], 0), max(y - self.margin[1], 0)
        box = x, y, right - x, bottom - y
        return Defect(
            class_name=name,
            bbox=box,
            bbox_mm=self._box_mm(image, leading_end, box),
            area_mm2=_mm(outline.fill * box[2] * self.pixel_size.across * box[3] * self.pixel_size.along),
            node=candidate.node,
            face=face,
            confidence=candidate.confidence,
            descriptors=describe_defect(image.pixels, outline, self.pixel_size),
        )

    def measure_finding(self, image: FaceImage, leading_end: int, finding: Finding, face: int) -> Defect:
        """Return the defect that one of the checks has found."""
        box, mask, across, along = finding.box, finding.mask, self.pixel_size.across, self.pixel_size.along
        box_mm = self._box_mm(image, leading_end, box)
        if finding.across_mm:
            box_mm = _mm(finding.across_mm[0]), box_mm[1], _mm(finding.across_mm[1]), box_mm[3]
        return Defect(
            class_name=finding.name,
            bbox=box,
            bbox_mm=box_mm,
            area_mm2=_mm(finding.area * across * along),
            node=NO_NODE,
            face=face,
            descriptors=describe_box(image.pixels, *box, mask, across, along, True).tobytes(),
        )

    def _box_mm(self, image: FaceImage, leading_end: int, box: PixelBox) -> tuple[float, float, float, float]:
        x, y, width, height = box
        from_edge, from_end = max(x - int(image.spans[y + height // 2, 0]), 0), max(y - leading_end, 0)
        across, along = self.pixel_size.across, self.pixel_size.along
        return _mm(from_edge * across), _mm(from_end * along), _mm(width * across), _mm(height * along)

    def join(self, fragments: dict[Candidate, Defect]) -> list[Defect]:
        """Return a face's defects from its leading end, with the fragments of each crack joined into one."""
        boxes, measured = [candidate.outline.bbox for candidate in fragments], list(fragments.values())
        max_gap, aspect = self.crack_joining.max_gap * self.block, self.pixel_size.along / self.pixel_size.across
        classes = [fragment.class_name for fragment in measured]
        groups = join_cracks(boxes, classes, max_gap, aspect, self.crack_joining.elongation)
        defects = [self._merge([measured[index] for index in group]) for group in groups]
        return sorted(defects, key=lambda defect: (defect.bbox[1], defect.bbox[0]))

    def piece_size(self, image: FaceImage) -> tuple[float, float]:
        """Return the piece's width and length in mm."""
        first, end = piece_rows(image.spans)
        return _mm(piece_width(image.spans) * self.pixel_size.across), _mm((end - first) * self.pixel_size.along)

    def _merge(self, fragments: list[Defect]) -> Defect:
        """Return one defect that covers the fragments, with the node and descriptors of the largest."""
        if len(fragments) == 1:
            return fragments[0]
        x, y = (min(each.bbox[axis] for each in fragments) for axis in (0, 1))
        right, bottom = (max(each.bbox[axis] + each.bbox[axis + 2] for each in fragments) for axis in (0, 1))
        from_edge, from_end = (min(each.bbox_mm[axis] for each in fragments) for axis in (0, 1))
        size = self.pixel_size
        return structs.replace(
            max(fragments, key=lambda each: each.area_mm2),
            bbox=(x, y, right - x, bottom - y),
            bbox_mm=(from_edge, from_end, _mm((right - x) * size.across), _mm((bottom - y) * size.along)),
            area_mm2=_mm(sum(each.area_mm2 for each in fragments)),
        )


def _mm(value: float) -> float:
    """Round to the micrometre. `round(value, 3)` takes five times as long."""
    return round(1000 * value) / 1000
