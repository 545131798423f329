"""Routes for the running line: its status, its history, and pushing to it."""

from msgspec import Struct

from oksa_daemon.api.calls import Activation, Hash, Note
from oksa_daemon.api.protocol import StaleError
from oksa_daemon.records.record import Query, Record
from oksa_daemon.store.history import Change
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Result
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.station_link import piece_key, piece_number
from oksa_tools.studio.workbench import Workbench

api = Api()
_LATEST_PIECES, _HISTORY = 24, 30


class StudioPushRequest(Struct):
    """Asks to push the painting."""

    revision: Hash  # the one that was previewed
    note: Note = ""
    replacing: Hash | None = None  # someone else's revision, which the user has agreed to replace


class StudioRollbackRequest(Struct):
    """Asks to return to the revision `to`, or to undo the last change."""

    to: Hash | None = None


def _describe_result(result: Result) -> JsonObject:
    return {"grade": result.grade, "accept": result.accept, "reason": result.reason}


def describe_piece(record: Record) -> JsonObject:
    """Return a record as the page shows it. Sizes and boxes are in mm, and the time in seconds since 1970."""
    result = record.result
    return _describe_result(result) | {
        "id": record.id,
        "number": piece_number(record),
        "time": record.time,
        "boards": [piece_key(record, face) for face in range(len(record.faces))],
        "hasImages": record.has_images,
        "size": next(iter(result.face_sizes_mm), None),
        "defects": [(defect.class_name, defect.bbox_mm) for defect in result.defects],
    }


@api.get("line")
def status(workbench: Workbench) -> JsonObject:
    """Return the station's health, revision, node hits and latest pieces, or only the `problem` in asking for them."""
    client, recipe = workbench.station.client, workbench.timeline and workbench.painting.recipe
    try:
        now, hits, pieces = client.status(), client.hits(), client.pieces(Query(count=_LATEST_PIECES))
        runs = recipe and workbench.station.as_pushed(recipe, now.active).revision == now.active.revision
    except OksaError as error:
        return {"problem": str(error), "pieces": []}
    alarms = [alarm.text for alarm in now.records.alarms] if now.records else []
    error_text = now.line.error_text if now.line else "the line is starting"
    return {
        "name": now.station,
        "revision": now.active.revision,
        "runs": recipe.revision if recipe and runs else None,
        "problem": error_text or "; ".join(alarms) or None,
        "sorted": now.line.pieces if now.line else 0,
        "rate": now.records and now.records.pieces_per_minute,
        "hits": hits and {hits.detection_map: hits.detection, hits.recognition_map: hits.recognition},
        "pieces": list(map(describe_piece, pieces)),
    }


@api.get("line/preview")
def preview(workbench: Workbench) -> JsonObject:
    """Return the recent pieces that would change grade if the painting were pushed."""
    link, recipe = workbench.station, workbench.painting.recipe
    active = link.client.status().active
    pushed = link.as_pushed(recipe, active)
    found = link.preview(pushed)
    return {
        "revision": recipe.revision,
        "running": active.revision,
        "runsAlready": pushed.revision == active.revision,
        "compared": found.compared,
        "changes": [describe_piece(record) | {"then": _describe_result(result)} for record, result in found.changes],
    }


@api.post("line/push")
def push(workbench: Workbench, request: StudioPushRequest) -> JsonObject:
    """Push and save the painting. If someone has changed the station meanwhile, return their change as `conflict`."""
    link, recipe = workbench.station, workbench.painting.recipe
    if recipe.revision != request.revision:
        raise OksaError("the painting has changed since this preview; close it and push again")
    try:
        activation = link.push(recipe, request.note, request.replacing)
    except StaleError:
        return {"conflict": link.last_edit()}
    workbench.mark_pushed(recipe)
    announce(workbench, activation)
    return {}


@api.get("line/history")
def history(workbench: Workbench) -> list[Change]:
    """Return the station's latest changes of revision, the newest first."""
    return workbench.station.client.history(_HISTORY)


@api.post("line/rollback")
def rollback(workbench: Workbench, request: StudioRollbackRequest) -> None:
    """Roll the station back."""
    announce(workbench, workbench.station.roll_back(request.to))


def announce(workbench: Workbench, activation: Activation) -> None:
    """Tell the user which revision the station runs, and from which piece."""
    name, revision = workbench.station.address, activation.revision[:8]
    workbench.tell(f"{name} runs revision {revision} from its piece {activation.first_piece}.")
