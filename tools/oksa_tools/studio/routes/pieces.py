"""Routes for whole pieces: which images are their faces, and why one got its grade."""

import dataclasses
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, structs

from oksa_daemon.records.record import Query
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.grading.explanation import Explanation, explain
from oksa_fastpath.result import Face, PixelSize, Result
from oksa_tools.evaluation.grouping import parse_faces
from oksa_tools.pictures.piece import FaceView
from oksa_tools.reports.piece import recall_piece
from oksa_tools.reports.piece_picture import recalled_views
from oksa_tools.studio.regrading import recorded_piece
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.routes.boards import BoardRequest, grading_of
from oksa_tools.studio.why import ShownFace, describe_why
from oksa_tools.studio.workbench import Workbench

api = Api()
_PIXELS = PixelSize(1, 1)  # for a piece whose pixel size is not known


class FacesRequest(Struct):
    """Names the faces of the open folder's pieces, as `--faces` does."""

    faces: Annotated[str, Meta(max_length=200)]


class WhyRequest(BoardRequest):
    """Names a face of a piece. The views "line" and "rules" take a station's piece with its recorded defects."""

    view: Literal["line", "rules", "painting"] = "painting"


@api.post("pieces/faces")
def set_faces(workbench: Workbench, request: FacesRequest) -> None:
    """Open the folder again, with these faces to a piece."""
    workbench.check_idle()
    workbench.open_images(workbench.images.folder, parse_faces(request.faces))


@api.get("pieces/why")
def why(workbench: Workbench, request: WhyRequest) -> JsonObject:
    """Explain a piece's grade and value. A recorded piece comes with the `colours` of its revision's classes."""
    board = workbench.board(request.key)
    described = _painted(workbench, request) if request.view == "painting" else _recorded(workbench, request)
    return described | {"name": board.piece_name or board.name}


def _painted(workbench: Workbench, request: WhyRequest) -> JsonObject:
    painting, inspector, _ = workbench.snapshot()
    board, shown = workbench.board(request.key), []
    size = board.pixel_size or painting.recipe.pixel_size
    for face in board.piece or [board]:
        own = face.pixel_size or size or _PIXELS
        if not face.fault:
            view = FaceView.of(face.pixels, face.inspect_face(inspector), own)
            shown.append(ShownFace(view, own, face.face_name, face.key))
    result, explanation = _graded(
        grading_of(workbench, painting.recipe, request.key.startswith("piece/")), board.faces(inspector)
    )
    return describe_why(shown, result, explanation) | {"scaled": size is not None}


def _recorded(workbench: Workbench, request: WhyRequest) -> JsonObject:
    boards, recipe = workbench.station.board(request.key).piece, workbench.painting.recipe
    recalled = recall_piece(workbench.station.client, Query(id=int(request.key.split("/")[1])))
    record, judge = recalled.record, recalled.judge
    if request.view == "rules":
        if record.outcome != "graded":
            raise OksaError("the line did not grade this piece, so it has no defects to try your rules on")
        faces = recorded_piece(record, judge.boundaries if judge else None, recipe.boundaries).faces
        result, explanation = _graded(grading_of(workbench, recipe, on_line=True), faces)
        recalled = dataclasses.replace(recalled, record=structs.replace(record, result=result), why=explanation)
    images: list[np.ndarray | None] = [each.pixels if n in record.images else None for n, each in enumerate(boards)]
    views, result = recalled_views(dataclasses.replace(recalled, images=images))
    shown = [
        ShownFace(view, board.pixel_size or _PIXELS, board.face_name, None if image is None else board.key)
        for view, board, image in zip(views, boards, images, strict=True)
    ]
    colours = {each.name: each.colour for each in judge.boundaries.classes} if judge else {}
    return describe_why(shown, result, recalled.why) | {"scaled": True, "colours": colours}


def _graded(grading: Grading, faces: list[Face]) -> tuple[Result, Explanation | None]:
    result = grade(grading, faces, "")
    return result, explain(grading.rules, faces) if result.inspected else None
