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
    image, across, along = inspection.blocks.image, inspector.pixel_size.across, inspector.pixel_size.along
    places = inspector.stages.gauge.boxes_mm(image, inspection.shape, [label.bbox for label in labels])
    defects = []
    for label, place in zip(labels, places, strict=True):
        x, y, width, height = label.bbox
        label.draw(mask := np.zeros(image.pixels.shape[:2], np.uint8))
        defect = Defect(
            class_name=label.class_name,
            bbox=(round(x), round(y), round(width), round(height)),
            bbox_mm=place,
            area_mm2=int(np.count_nonzero(mask)) * across * along,
            node=0,
        )
        defects.append(defect)
    return structs.replace(inspection.face, defects=defects, fault=None)
