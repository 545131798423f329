"""The board beside the map, and the galleries under them."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade
from oksa_fastpath.result import SOUND
from oksa_tools.evaluation import match_inspection
from oksa_tools.studio.edits import Index, OnNodes
from oksa_tools.studio.galleries import ErrorKind, LabelCheck, describe_label, mistakes, node_samples
from oksa_tools.studio.mosaic import board_picture
from oksa_tools.studio.routes.api import Api, JsonObject, jpeg
from oksa_tools.studio.snapshots import SNAPSHOT_PREFIX, snapshot_board
from oksa_tools.studio.workbench import Workbench
from oksa_tools.teaching import examples_on
from oksa_tools.training.examples import is_honoured

api = Api()
Pixels = Annotated[int, Meta(ge=0, le=1 << 30)]
_LARGEST_CROP, _PREVIEW_SIDE = 720, 128  # px


class BoardRequest(Struct):
    """Names an image of the open folder, or a face of a station's piece."""

    key: str


class CropRequest(BoardRequest):
    """Names a rectangle of a board, in px."""

    left: Pixels
    top: Pixels
    width: Pixels
    height: Pixels


class SamplesRequest(OnNodes, kw_only=True, tag="samples"):
    """Asks for a page of the nodes' samples."""

    offset: Index = 0


class ErrorsRequest(Struct):
    """Asks for a page of the errors of one kind."""

    kind: ErrorKind
    offset: Index = 0


def grading_of(workbench: Workbench, recipe: Recipe, on_line: bool) -> Grading:
    """Return the recipe's grading, or for a station's piece that after a push, which has what operators taught."""
    on_station = workbench.link.recipes if workbench.link and on_line else None
    return on_station.grading_for(recipe) if on_station else recipe.grading


@api.get("boards/result")
def result(workbench: Workbench, request: BoardRequest) -> JsonObject:
    """Return the board's grade, defects, candidates, labels and examples. Boxes are (x, y, width, height) in px."""
    painting, inspector, version = workbench.snapshot()
    board = workbench.board(request.key)
    grading = grading_of(workbench, painting.recipe, request.key.startswith("piece/"))
    inspection, graded = board.inspect_face(inspector), grade(grading, board.faces(inspector), painting.recipe.revision)
    height, width = board.pixels.shape[:2]
    library = workbench.library
    labels = library.marks(board.path, painting) if library else []
    matching = match_inspection(labels, inspection)
    has_all_labels = library and library.labels(board.path, painting) is not None
    kinds: list[ErrorKind] = ["escapes", "falseAlarms", "wrongClass"] if has_all_labels else []
    escapes, examples = set(matching.escapes), painting.recipe.examples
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
        "learned": graded.learned,
        "value": graded.value,
        "parts": len(graded.parts),
        "faces": [{"key": face.key, "name": face.face_name} for face in board.piece],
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
        "mistakes": [describe_label(each.truth) for kind in kinds for each in mistakes(matching, kind)],
        "examples": [
            describe_label(each.label)
            | {"key": each.key, "waits": not is_honoured(inspection.face.defects, each.label)}
            for each in (examples_on(painting.recipe, board.hash) if examples else ())
        ],
        "complete": bool(examples and any(each.complete and each.image == board.hash for each in examples.snapshots)),
    }


@api.get("boards/nodes")
def nodes(workbench: Workbench, request: BoardRequest) -> Response:
    """Return each block's detection node, as raw int16 [block rows, block columns]. The belt is -1."""
    grid = workbench.board(request.key).inspect_face(workbench.snapshot()[1]).blocks.nodes
    return Response(grid.tobytes(), media_type="application/octet-stream")


@api.get("boards/picture")
def picture(workbench: Workbench, request: BoardRequest) -> Response:
    """Return the whole board as a picture."""
    return jpeg(board_picture(workbench.board(request.key).pixels))


@api.get("boards/preview")
def preview(workbench: Workbench, request: BoardRequest) -> Response:
    """Return a small picture of the board."""
    return jpeg(board_picture(workbench.board(request.key).pixels, _PREVIEW_SIDE))


@api.get("boards/crop")
def crop(workbench: Workbench, request: CropRequest) -> Response:
    """Return a rectangle of the board, or of an example's snapshot, as a picture."""
    is_snapshot = request.key.startswith(SNAPSHOT_PREFIX)
    board = snapshot_board(workbench.painting.recipe, request.key) if is_snapshot else workbench.board(request.key)
    pixels = board.pixels[request.top : request.top + request.height, request.left : request.left + request.width]
    if not pixels.size:
        raise OksaError("that place is outside the image")
    return jpeg(board_picture(pixels, _LARGEST_CROP))


@api.post("samples")
def samples(workbench: Workbench, request: SamplesRequest) -> JsonObject:
    """Return a page of the nodes' samples in the held images."""
    painting, inspector, _ = workbench.snapshot()
    request.check(painting)
    return node_samples(workbench.images, painting, inspector, request.map, request.nodes, request.offset)


@api.get("score")
def score(workbench: Workbench) -> JsonObject | None:
    """Return the error rates, or None if a stroke came in between or the images are still being read."""
    painting, inspector, version = workbench.snapshot()
    library = workbench.images
    check = LabelCheck.find(library, painting, inspector, lambda: library.reading or workbench.version != version)
    workbench.label_check = check or workbench.label_check
    return check.summary() | {"version": version} if check else None


@api.get("errors")
def errors(workbench: Workbench, request: ErrorsRequest) -> JsonObject:
    """Return a page of the errors that the latest `score` counted."""
    check = workbench.label_check
    return check.errors(request.kind, request.offset) if check else {"total": 0, "items": []}
