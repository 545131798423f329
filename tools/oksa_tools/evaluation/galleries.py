"""Close-ups of mistakes."""

from collections import defaultdict
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from oksa_tools.evaluation.evaluation import Mistake
from oksa_tools.parallel import parallel_map

LABEL_COLOUR, DEFECT_COLOUR = "#0072b2", "#d55e00"
SIDE = 176  # px
_MIN_VIEW = 64  # px of the image
_SURROUNDINGS = 1.5  # the side of the view, against the longer side of the boxes


def close_ups(mistakes: list[Mistake]) -> list[bytes]:
    """Return a JPEG file of at most SIDE x SIDE px for each mistake. Each image is read once."""
    by_image: dict[Path, list[int]] = defaultdict(list)
    for index, mistake in enumerate(mistakes):
        by_image[mistake.sample.address].append(index)

    def cut(path: Path) -> dict[int, bytes]:
        image = mistakes[by_image[path][0]].sample.read()
        return {index: _close_up(image, mistakes[index]) for index in by_image[path]}

    pictures = {index: data for each in parallel_map(cut, by_image) for index, data in each.items()}
    return [pictures[index] for index in range(len(mistakes))]


def _close_up(image: np.ndarray, mistake: Mistake) -> bytes:
    coloured = (mistake.label, LABEL_COLOUR), (mistake.defect, DEFECT_COLOUR)
    shown = [(each, colour) for each, colour in coloured if each]
    # [boxes, 2, 2]: the top left and the bottom right corner of each box, as (x, y).
    corners = np.array([(each.bbox[:2], np.add(each.bbox[:2], each.bbox[2:])) for each, _ in shown])
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    size = np.array(image.shape[1::-1])
    view = np.minimum(size, int(max(_MIN_VIEW, _SURROUNDINGS * (high - low).max())))
    left, top = origin = np.clip((low + high - view) // 2, 0, size - view).astype(int)
    scale = SIDE / view.max()
    crop = Image.fromarray(image[top : top + view[1], left : left + view[0]]).convert("RGB")
    picture = crop.resize((max(round(view[0] * scale), 1), max(round(view[1] * scale), 1)))
    for box, (_, colour) in zip((corners - origin) * scale, shown, strict=True):
        # The frame lies just outside the box, but stays in the picture even if the box fills the image.
        frame = (box + np.array([[-2], [1]])).clip(0, np.subtract(picture.size, 1))
        ImageDraw.Draw(picture).rectangle(frame.ravel().tolist(), None, colour, 2)
    file = BytesIO()
    picture.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
