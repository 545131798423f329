"""What a line found on its images, written beside them as labels to correct."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import MISSING, UNKNOWN, Defect
from oksa_tools.datasets.dataset import Dataset, Sample
from oksa_tools.datasets.formats.coco import write_coco


def write_findings(folder: Path, found: Mapping[Path, Sequence[Defect]]) -> tuple[Path, int] | None:
    """Write the defects of each image to a new COCO file in the folder. Return it and their number, if there are any.

    No image is complete, or training would take what escaped for sound. What the checks report is no class to train.
    """
    labels = {
        path: [Label(each.class_name, each.bbox) for each in defects if each.class_name not in (UNKNOWN, MISSING)]
        for path, defects in found.items()
    }
    samples = [Sample(path, own, complete=False) for path, own in labels.items() if own]
    if not samples:
        return None
    # An earlier file may have been corrected since.
    file = next(each for number in count(1) if not (each := folder / f"findings-{number}.json").exists())
    write_coco(Dataset(samples, []), file)
    return file, sum(map(len, labels.values()))
