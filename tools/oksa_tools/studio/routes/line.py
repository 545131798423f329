"""Routes for the running line: its health and its latest pieces."""

from oksa_daemon.api.calls import StationStatus
from oksa_daemon.plc import errors
from oksa_daemon.records import alarms
from oksa_daemon.records.notices import EVENT_ALARMS
from oksa_daemon.records.record import Query, Record
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import Result
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.station_link import piece_key, piece_number
from oksa_tools.studio.workbench import Workbench

api = Api()
_LATEST_PIECES = 24


def describe_result(result: Result) -> JsonObject:
    """Return a grade as the page shows it."""
    return {"grade": result.grade, "accept": result.accept, "reason": result.reason}


def describe_piece(record: Record) -> JsonObject:
    """Return a record as the page shows it. Sizes and boxes are in mm, and the time in seconds since 1970."""
    result = record.result
    return describe_result(result) | {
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
    """Return the station's health, revision, node hits and latest pieces, or only why it is `unreachable`."""
    link, recipe = workbench.station, workbench.painting.recipe if workbench.timeline else None
    try:
        now = link.client.status()
    except OksaError as error:
        return {"unreachable": str(error)}
    problems, answers = _problems(now), JsonObject()
    # Each of these may fail alone, as while the recorder restarts, and must not take the others with it.
    for name, ask in (
        ("hits", link.client.hits),
        ("pieces", lambda: link.client.pieces(Query(count=_LATEST_PIECES))),
        ("recipes", lambda: recipe and link.look(now.active.revision, recipe)),
    ):
        try:
            answers[name] = ask() if now.records or name != "hits" else None
        except OksaError as error:
            problems.append({"text": str(error), "remedy": "", "resettable": False})
    hits, recipes = answers.get("hits"), answers.get("recipes")
    return {
        "name": now.station,
        "revision": now.active.revision,
        "runs": recipe.revision if recipe and recipes and recipes.runs(recipe) else None,
        "news": recipes.news() if recipes else [],
        "grades": recipes.running.grading.grade_names if recipes else [],
        "problems": problems,
        "sorted": now.line.pieces if now.line else 0,
        "rate": now.records and now.records.pieces_per_minute,
        "hits": hits and {hits.detection_map: hits.detection, hits.recognition_map: hits.recognition},
        "pieces": list(map(describe_piece, answers.get("pieces", []))),
    }


@api.post("line/reset")
def reset(workbench: Workbench) -> None:
    """Clear the station's error, and the alarms that wait for a person."""
    workbench.tell(f"Cleared {'; '.join(workbench.station.client.reset()) or 'nothing'}.")


def _problems(now: StationStatus) -> list[JsonObject]:
    """List all that is wrong, so that a latched error hides no alarm."""
    found: list[tuple[str, str, bool]] = []
    if now.line is None:
        found.append(("The line is starting, or its output process is down", "", False))
    elif not now.line.online:
        found.append(("The line is offline: a camera or the workers are down", "", False))
    if now.line and now.line.error_code:
        remedy = errors.REMEDIES.get(now.line.error_code, "")  # type: ignore[call-overload]
        found.append((f"Error {now.line.error_code}: {now.line.error_text}", remedy, True))
    if now.records is None:
        found.append(("The recorder does not answer, so pieces may go unrecorded", "", False))
    for alarm in now.records.alarms if now.records else []:
        remedy = alarms.REMEDIES.get(alarm.name, "")  # type: ignore[call-overload]
        found.append((f"Alarm: {alarm.text}", remedy, alarm.name in EVENT_ALARMS))
    return [{"text": text, "remedy": remedy, "resettable": resettable} for text, remedy, resettable in found]
