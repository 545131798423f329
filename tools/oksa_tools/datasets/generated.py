"""Generated boards as a labelled data set."""

from pathlib import Path

from PIL import Image

from oksa_daemon.boards import CLASSES, generate_board
from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import Dataset, Sample
from oksa_tools.datasets.formats.coco import write_coco
from oksa_tools.parallel import parallel_map


def write_boards(
    folder: str | Path, count: int, seed: int = 0, width: int = 640, length: int = 960, defects: float | None = None
) -> Dataset:
    """Write images/NNNNN.jpg and labels.json (COCO). Sets with different seeds share no board."""
    images = Path(folder, "images")
    images.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> Sample:
        board = generate_board((seed, number, 1), width, length, defects)
        path = images / f"{number:05}.jpg"
        Image.fromarray(board.pixels).save(path, quality=95, subsampling=0)
        return Sample(path, [Label(each.class_name, each.bbox, (each.polygon,)) for each in board.defects])

    dataset = Dataset(list(parallel_map(write, range(count))), list(CLASSES), source=Path(folder))
    write_coco(dataset, images.parent / "labels.json")
    return dataset
