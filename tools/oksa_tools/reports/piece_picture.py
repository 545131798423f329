"""One recorded piece as a picture. A face whose image was not kept is drawn as a plain panel of its size."""

import numpy as np
from msgspec import structs
from PIL import Image

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Defect, Face, PixelSize, Result
from oksa_tools.pictures.piece import FaceView, draw_piece
from oksa_tools.reports.piece import RecalledPiece

_PANEL_LEVEL = 205


def draw_recalled(piece: RecalledPiece) -> Image.Image:
    """Draw a piece's faces side by side, with its defects, cuts and grade."""
    views, result = recalled_views(piece)
    if piece.judge is None:
        raise OksaError(f"the station no longer holds revision {result.revision}, whose classes the picture needs")
    reason = result.reason
    if piece.why and piece.why.missed and (better := piece.why.missed[0]).value:
        reason += f". {better.grade} would have paid {better.value:.2f}."
    return draw_piece(views, structs.replace(result, reason=reason), piece.judge.boundaries)


def recalled_views(piece: RecalledPiece) -> tuple[list[FaceView], Result]:
    """Return a view of each face, and the piece's result with each defect's `bbox` on its face's view."""
    record, result = piece.record, piece.record.result
    views, defects = [], list(result.defects)
    for number, (face, pixels) in enumerate(zip(record.faces, piece.images, strict=True)):
        size = record.pixel_sizes[number] or PixelSize(1, 1)
        title = (face and face.side) or f"face {number + 1}"
        if pixels is None:
            views.append(FaceView(_panel(face, size), 0, size.along, f"{title}: no image"))
            defects = [_on_panel(defect, size) if defect.face == number else defect for defect in defects]
        else:
            leading_row = record.leading_rows[number] if record.leading_rows else 0
            views.append(FaceView(pixels, leading_row, size.along, title * (len(record.faces) > 1)))
    return views, structs.replace(result, defects=defects)


def _panel(face: Face | None, size: PixelSize) -> np.ndarray:
    shape = (face.length_mm / size.along, face.width_mm / size.across) if face else (0, 0)
    return np.full([max(round(px), 64) for px in shape], _PANEL_LEVEL, np.uint8)


def _on_panel(defect: Defect, size: PixelSize) -> Defect:
    x, y, width, length = defect.bbox_mm
    box = x / size.across, y / size.along, max(width / size.across, 1), max(length / size.along, 1)
    return structs.replace(defect, bbox=tuple(map(round, box)))
