"""A crack often shows as several outlines in a row, and is one defect."""

from collections.abc import Sequence

from oksa_fastpath.regions.region import PixelBox


def join_cracks(
    boxes: Sequence[PixelBox], classes: Sequence[str], max_gap: float, aspect: float, elongation: float
) -> list[list[int]]:
    """Return groups of indices. Thin boxes of one class that continue each other share a group.

    `max_gap` is in px, and `aspect` is a pixel's length over its width. A box is thin from this `elongation` in mm.
    """
    groups: list[list[int]] = []
    across, along = [], []
    for index, (_, _, width, height) in enumerate(boxes):
        if height * aspect >= elongation * width:
            along.append(index)
        elif width >= elongation * height * aspect:
            across.append(index)
        else:
            groups.append([index])
    for axis, thin in enumerate((across, along)):
        unfinished: list[list[int]] = []
        for _, index in sorted((boxes[index][axis], index) for index in thin):
            box = boxes[index]
            unfinished = [group for group in unfinished if box[axis] - _end(boxes[group[-1]], axis) <= max_gap]
            for group in unfinished:
                if classes[group[-1]] == classes[index] and _continues(boxes[group[-1]], box, axis):
                    group.append(index)
                    break
            else:
                unfinished.append([index])
                groups.append(unfinished[-1])
    return groups


def _end(box: PixelBox, axis: int) -> int:
    return box[axis] + box[axis + 2]


def _continues(first: PixelBox, second: PixelBox, axis: int) -> bool:
    side = 1 - axis
    apart = max(first[side] - _end(second, side), second[side] - _end(first, side))
    return apart <= min(first[side + 2], second[side + 2]) / 2 and _end(second, axis) > _end(first, axis)
