"""The board beside the map, and the galleries under them."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import SOUND
from oksa_tools.evaluation import match_inspection
from oksa_tools.studio.boards import Board
from oksa_tools.studio.edits import Index, OnNodes
from oksa_tools.studio.galleries import ErrorKind, Verdicts, node_samples
from oksa_tools.studio.mosaic import board_picture
from oksa_tools.studio.routes.api import Api, Plain, jpeg
from oksa_tools.studio.workbench import Workbench

api = Api()
Pixels = Annotated[int, Meta(ge=0, le=1 << 30)]
_LARGEST_CROP, _PREVIEW_SIDE = 720, 128  # px


class AboutBoard(Struct):
    key: str


class Crop(AboutBoard):
    left: Pixels
    top: Pixels
    width: Pixels
    height: Pixels


class Samples(OnNodes, kw_only=True, tag="samples"):
    offset: Index = 0


class Errors(Struct):
    kind: ErrorKind
    offset: Index = 0


def _board(workbench: Workbench, key: str) -> Board:
    return workbench.line.board(key) if workbench.line and key.startswith("piece/") else workbench.images.board(key)


@api.get("boards/result")
def result(workbench: Workbench, request: AboutBoard) -> Plain:
    painting, inspector, version = workbench.snapshot()
    board = _board(workbench, request.key)
    inspection, graded = board.inspect_face(inspector), inspector.grade(board.faces(inspector))
    height, width = board.pixels.shape[:2]
    labels = (workbench.library and workbench.library.labels(board.path, painting)) or []
    escapes = set(match_inspection(labels, inspection).escapes)
    return {
        "key": board.key,
        "name": board.name,
        "version": version,
        "detectionMap": painting.recipe.detection.hash,
        "width": width,
        "height": height,
        "block": painting.recipe.features.block,
        "columns": inspection.blocks.nodes.shape[1],
        "grade": graded.grade,
        "accept": graded.accept,
        "sized": bool(board.pixel_size or painting.recipe.pixel_size),
        "reason": graded.reason,
        "defects": [{"bbox": each.bbox, "name": each.class_name} for each in inspection.face.defects],
        "candidates": [
            {
                "bbox": each.outline.bbox,
                "node": each.node,
                "dismissed": inspector.stages.recogniser.class_of(each) == SOUND,
            }
            for each in inspection.candidates
        ],
        "labels": [
            {"bbox": label.bbox, "name": label.class_name, "escaped": index in escapes}
            for index, label in enumerate(labels)
        ],
    }


@api.get("boards/nodes")
def nodes(workbench: Workbench, request: AboutBoard) -> Response:
    grid = _board(workbench, request.key).inspect_face(workbench.snapshot()[1]).blocks.nodes
    return Response(grid.tobytes(), media_type="application/octet-stream")


@api.get("boards/picture")
def picture(workbench: Workbench, request: AboutBoard) -> Response:
    return jpeg(board_picture(_board(workbench, request.key).pixels))


@api.get("boards/preview")
def preview(workbench: Workbench, request: AboutBoard) -> Response:
    return jpeg(board_picture(_board(workbench, request.key).pixels, _PREVIEW_SIDE))


@api.get("boards/crop")
def crop(workbench: Workbench, request: Crop) -> Response:
    pixels = _board(workbench, request.key).pixels
    pixels = pixels[request.top : request.top + request.height, request.left : request.left + request.width]
    if not pixels.size:
        raise OksaError("that place is outside the image")
    return jpeg(board_picture(pixels, _LARGEST_CROP))


@api.post("samples")
def samples(workbench: Workbench, request: Samples) -> Plain:
    painting, inspector, _ = workbench.snapshot()
    request.check(painting)
    return node_samples(workbench.images, painting, inspector, request.map, request.nodes, request.offset)


@api.get("score")
def score(workbench: Workbench) -> Plain | None:
    """None if a stroke came in between, or if the images are still being read."""
    painting, inspector, version = workbench.snapshot()
    library = workbench.images
    verdicts = Verdicts.find(library, painting, inspector, lambda: library.reading or workbench.version != version)
    workbench.verdicts = verdicts or workbench.verdicts
    return verdicts.summary() | {"version": version} if verdicts else None


@api.get("errors")
def errors(workbench: Workbench, request: Errors) -> Plain:
    verdicts = workbench.verdicts
    return verdicts.errors(request.kind, request.offset) if verdicts else {"total": 0, "items": []}
