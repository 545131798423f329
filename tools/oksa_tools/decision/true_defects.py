"""Turns defect labels into what the rules would see, had the inspector found exactly those defects."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from oksa_fastpath import Inspector
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.result import Defect, Face
from oksa_tools.datasets import Label


def labelled_face(inspection: Inspection, inspector: Inspector, labels: Sequence[Label]) -> Face:
    """Return the face with the labels as its defects. The inspection gives only the piece's edges and size."""
    spans, found = inspection.blocks.image.spans, inspection.face
    across, along = inspector.pixel_size.across, inspector.pixel_size.along
    leading_end = int((spans[:, 1] > 0).argmax())
    defects = []
    for label in labels:
        x, y, width, height = label.bbox
        left_edge = int(spans[int(np.clip(y + height / 2, 0, len(spans) - 1)), 0])
        label.draw(mask := np.zeros(inspection.blocks.image.pixels.shape[:2], np.uint8))
        defect = Defect(
            class_name=label.class_name,
            bbox=(round(x), round(y), round(width), round(height)),
            bbox_mm=(max(x - left_edge, 0) * across, max(y - leading_end, 0) * along, width * across, height * along),
            area_mm2=int(np.count_nonzero(mask)) * across * along,
            node=0,
        )
        defects.append(defect)
    return structs.replace(found, defects=defects, fault=None)
