"""Whether a face shows the whole piece. What is not seen has no defects, and must not pass for that reason."""

import numpy as np

from oksa_fastpath.features.extractor import View
from oksa_fastpath.features.settings import Exposure

_BAD_STRETCH = 64  # rows in a row that are too dark or too bright before the face counts as unseen
_COLUMNS, _ROW_STEP = 16, 8  # of the grid that is sampled
_UNLIT_COLUMNS = 3  # of those, beside the piece; a shadow along the piece's edge covers fewer


def find_fault(view: View, levels: np.ndarray, exposure: Exposure, has_defects: bool) -> str | None:
    """`levels` is the brightness of each row, from the piece's first to its last."""
    if not levels.size:
        return "no piece in the image: it is dark, or shows only the belt"
    stretch = min(_BAD_STRETCH, (len(levels) + 1) // 2)
    if _longest_run(levels < exposure.darkest) >= stretch or _belt_is_unlit(view, exposure.darkest_belt):
        return "the image is dark over part or all of the piece; check the lamps and the exposure"
    if _longest_run(levels > exposure.brightest) >= stretch:
        return "the image is overexposed over part or all of the piece; check the exposure"
    if exposure.narrowest and narrowest_share(view.spans, view.pixels.shape[1]) < exposure.narrowest:
        return "part of the piece is missing, or looks like the belt"
    if not has_defects and contrast(view) < exposure.least_contrast:
        return "the image is blank; check the lens and the camera"
    return None


def belt_levels(view: View) -> np.ndarray:
    """A grid of the image's levels, with 255 on the piece."""
    levels, on_piece = _grid(view, _ROW_STEP)
    return np.where(on_piece, 255, levels)


def contrast(view: View) -> int:
    """The range of levels on the piece; 255 where it is too small to tell."""
    levels, on_piece = _grid(view, 1 + len(view.pixels) // 32)
    return int(np.ptp(levels[on_piece])) if np.count_nonzero(on_piece) >= 4 * _COLUMNS else 255


def narrowest_share(spans: np.ndarray, width: int) -> float:
    """The piece's width where it is narrowest, against its usual width. A skewed end is too short to count."""
    step = max(1, min(width // 64, 32))
    widths = spans[::step, 1] - spans[::step, 0]
    widths = widths[widths > 0]
    if len(widths) < 8 or widths.min() == widths.max():
        return 1.0
    over_three = np.maximum(np.maximum(widths[:-2], widths[1:-1]), widths[2:])
    return min(int(over_three.min()) / int(np.sort(widths)[len(widths) * 4 // 5]), 1.0)


def _belt_is_unlit(view: View, darkest: int) -> bool:
    """Where the lamps fail, the piece looks like a dark belt, but darker than the real one does under them."""
    rows, width = view.pixels.shape[:2]
    spans = view.spans[::_ROW_STEP]
    if not darkest or int((spans[:, 1] - spans[:, 0]).min()) > width - (_UNLIT_COLUMNS - 1) * width // _COLUMNS:
        return False
    unlit = np.count_nonzero(belt_levels(view) < darkest, axis=1) >= np.where(spans[:, 1], _UNLIT_COLUMNS, 1)
    return _longest_run(unlit) * _ROW_STEP >= min(_BAD_STRETCH, rows // 2)


def _grid(view: View, row_step: int) -> tuple[np.ndarray, np.ndarray]:
    _, width, channels = view.pixels.shape
    step = max(width // _COLUMNS, 1)
    columns, spans = np.arange(step // 2, width, step), view.spans[::row_step]
    return view.pixels[::row_step, step // 2 :: step, channels // 2], (spans[:, :1] <= columns) & (
        columns < spans[:, 1:]
    )


def _longest_run(flags: np.ndarray) -> int:
    if not flags.any():
        return 0
    return int(np.diff(np.flatnonzero(np.concatenate(([True], ~flags, [True])))).max()) - 1
