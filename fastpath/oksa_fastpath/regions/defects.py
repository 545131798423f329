"""Recognised outlines become a face's defects, in px and mm."""

import numpy as np

from oksa_fastpath.features.extractor import View
from oksa_fastpath.learners.pieces.descriptors import describe_defect
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.result import Defect, Face, PixelSize

Box = tuple[int, int, int, int]
Found = tuple[Outline, int, str, float]  # with its recognition node, its class and that node's suspicion

_THIN = 2.5  # length over width, past which an outline may be part of a crack
_MAX_GAP = 2  # blocks between two parts of one crack


def make_face(view: View, found: list[Found], block: int, pixel_size: PixelSize, face: int) -> Face:
    rows = np.flatnonzero(view.spans[:, 1])
    if not rows.size:
        return Face(defects=[], width_mm=0, length_mm=0)
    top, length = int(rows[0]), int(rows[-1] - rows[0]) + 1
    # The median, since the ends of a skewed piece are narrower; every row would add nothing but time.
    sampled = view.spans[rows[:: 1 + len(rows) // 256]]
    width = int(np.sort(sampled[:, 1] - sampled[:, 0])[len(sampled) // 2])
    across, along = pixel_size.across, pixel_size.along
    defects = []
    for parts in join_cracks(found, _MAX_GAP * block):
        x, y, w, h = _union([outline.bbox for outline, *_ in parts])
        areas = [_area(outline) for outline, *_ in parts]
        largest, node, name, confidence = parts[areas.index(max(areas))]
        left = min(int(view.spans[y + h // 2, 0]), x)
        bbox_mm = _mm((x - left) * across), _mm(max(y - top, 0) * along), _mm(w * across), _mm(h * along)
        area = _mm(sum(areas) * across * along)
        defects.append(
            Defect(
                class_name=name,
                bbox=(x, y, w, h),
                bbox_mm=bbox_mm,
                area_mm2=area,
                node=node,
                face=face,
                confidence=confidence,
                descriptors=describe_defect(view.pixels, largest, pixel_size),
            )
        )
    defects.sort(key=lambda defect: (defect.bbox[1], defect.bbox[0]))
    return Face(defects=defects, width_mm=_mm(width * across), length_mm=_mm(length * along))


def join_cracks(found: list[Found], max_gap: int) -> list[list[Found]]:
    """Group thin outlines of one class that continue each other. Round ones, such as knots, stay apart."""
    groups: list[list[Found]] = []
    thin: tuple[list[Found], list[Found]] = [], []
    for item in found:
        _, _, width, height = item[0].bbox
        # Pixels are often longer than wide, which flattens knots, so a crack across must be thinner still.
        if height >= _THIN * width:
            thin[1].append(item)
        elif width >= _THIN * _THIN * height:
            thin[0].append(item)
        else:
            groups.append([item])
    for axis, items in enumerate(thin):
        open_groups: list[list[Found]] = []
        for item in sorted(items, key=lambda item: item[0].bbox[axis]):
            box = item[0].bbox
            open_groups = [group for group in open_groups if box[axis] - _end(group[-1][0].bbox, axis) <= max_gap]
            for group in open_groups:
                if group[-1][2] == item[2] and _in_line(group[-1][0].bbox, box, axis):
                    group.append(item)
                    break
            else:
                open_groups.append([item])
                groups.append(open_groups[-1])
    return groups


def _end(box: Box, axis: int) -> int:
    return box[axis] + box[axis + 2]


def _in_line(first: Box, second: Box, axis: int) -> bool:
    side = 1 - axis
    apart = max(first[side] - _end(second, side), second[side] - _end(first, side))
    return apart <= min(first[side + 2], second[side + 2]) / 2 and _end(second, axis) > _end(first, axis)


def _union(boxes: list[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    x, y = min(box[0] for box in boxes), min(box[1] for box in boxes)
    return x, y, max(_end(box, 0) for box in boxes) - x, max(_end(box, 1) for box in boxes) - y


def _area(outline: Outline) -> float:
    return outline.bbox[2] * outline.bbox[3] * int(np.count_nonzero(outline.mask)) / outline.mask.size


def _mm(value: float) -> float:
    return round(value, 3)
