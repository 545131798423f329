"""Routes that change the station's revision, each with a preview, and that take its changes into the painting."""

from msgspec import Struct

from oksa_daemon.api import calls
from oksa_daemon.api.calls import Activation, Hash, Note
from oksa_daemon.api.protocol import StaleError
from oksa_daemon.records.record import Whole
from oksa_daemon.store.history import Change
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_tools.remote.bases import BaseRevision
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.routes.line import describe_piece, describe_result
from oksa_tools.studio.workbench import Workbench

api = Api()
_HISTORY_PAGE = 30


class PushPreviewRequest(Struct):
    """Asks what a push would do. `replacing` is someone else's revision, which is to give way in a conflict."""

    replacing: Hash | None = None


class StudioPushRequest(PushPreviewRequest, kw_only=True):
    """Asks to push the painting as it was previewed: `revision` and `seen` are the preview's."""

    revision: Hash
    seen: Whole
    confirmed: bool = False  # the user has agreed to the preview's warnings
    note: Note = ""


class RollbackPreviewRequest(Struct):
    """Asks what a return to the revision `to` would do, or an undo of the last change by a person."""

    to: Hash | None = None


class StudioRollbackRequest(RollbackPreviewRequest, kw_only=True):
    """Asks for the rollback whose preview had this `seen`."""

    seen: Whole


class HistoryPageRequest(Struct):
    """Asks for the changes before the one with this id, with or without the station's steps of learning."""

    before: Whole | None = None
    learning: bool = False


def _describe_preview(workbench: Workbench, preview: calls.Preview) -> JsonObject:
    """Add the recent pieces that would change grade. It names no revision, as learning may yet make that another."""
    described: JsonObject = {
        name: getattr(preview, name)
        for name in ("seen", "running", "changes", "kept", "conflicts", "warnings", "concerns")
    }
    if preview.conflicts or not preview.changes:
        return described | {"compared": 0, "pieces": []}
    trial = workbench.station.try_on_recent_pieces(RECIPE_FILE.decode(preview.recipe))
    pieces = [describe_piece(record) | {"then": describe_result(result)} for record, result in trial.changes]
    return described | {"compared": trial.compared, "pieces": pieces}


@api.get("line/preview")
def preview_push(workbench: Workbench, request: PushPreviewRequest) -> JsonObject:
    """Return what a push of the painting would change, on the station and for its recent pieces."""
    recipe = workbench.painting.recipe
    preview = workbench.station.preview_push(recipe, request.replacing)
    return _describe_preview(workbench, preview) | {"revision": recipe.revision}


@api.post("line/push")
def push(workbench: Workbench, request: StudioPushRequest) -> JsonObject:
    """Push and save the painting. If it or the station has changed since the preview, return `outdated` instead."""
    link, recipe = workbench.station, workbench.painting.recipe
    if recipe.revision != request.revision:
        return {"outdated": "The painting was changed in another tab"}
    try:
        activation = link.push(
            recipe, request.replacing, note=request.note, confirmed=request.confirmed, seen=request.seen
        )
    except StaleError:
        return {"outdated": "Someone has changed the station"}
    workbench.mark_on_station(recipe)
    announce(workbench, activation)
    return {}


@api.post("line/merge")
def take_in(workbench: Workbench) -> None:
    """Merge the station's changes into the painting, which is based on its running revision from then on."""
    link = workbench.station
    recipes = link.look(link.client.status().active.revision, workbench.painting.recipe)
    if recipes.base is None:
        raise OksaError(
            "the station does not hold the revision that this painting started from, so the two cannot be merged; "
            "replace the station's, or pull it into another file"
        )
    with workbench.lock:
        workbench.take_in(recipes.base, recipes.running, "the station's")
        link.base = BaseRevision(recipes.running.revision)
        workbench.mark_on_station(recipes.running)


@api.get("line/history")
def history(workbench: Workbench, request: HistoryPageRequest) -> JsonObject:
    """Return a page of the station's changes, the newest first, and whether more follow."""
    changes: list[Change] = workbench.station.client.history(_HISTORY_PAGE + 1, request.before, request.learning)
    return {"changes": changes[:_HISTORY_PAGE], "more": len(changes) > _HISTORY_PAGE}


@api.get("line/rollback")
def preview_rollback(workbench: Workbench, request: RollbackPreviewRequest) -> JsonObject:
    """Return what a rollback would take back and change."""
    wanted = calls.RollbackRequest(to=request.to, skip_learning=True, number=workbench.station.number)
    return _describe_preview(workbench, workbench.station.client.call(calls.PREVIEW_ROLLBACK, wanted))


@api.post("line/rollback")
def rollback(workbench: Workbench, request: StudioRollbackRequest) -> JsonObject:
    """Roll the station back. If it has been changed since the preview, return `outdated` instead."""
    try:
        announce(workbench, workbench.station.roll_back(request.to, request.seen))
    except StaleError:
        return {"outdated": "Someone has changed the station"}
    return {}


def announce(workbench: Workbench, activation: Activation) -> None:
    """Tell the user which revision the station runs, and from which piece."""
    name, revision = workbench.station.address, activation.revision[:8]
    kept = activation.kept + ["learning"] * activation.kept_learning
    own = f" It keeps its own {', '.join(kept)}." if kept else ""
    if activation.waiting_number:
        workbench.tell(
            f"{name} will run revision {revision} when product {activation.waiting_number} is selected.{own}"
        )
    else:
        workbench.tell(f"{name} runs revision {revision} from its piece {activation.first_piece}.{own}")
