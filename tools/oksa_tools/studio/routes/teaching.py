"""Routes for showing: outlining a thing, making examples, taking them away, and telling what else that changed."""

from typing import Annotated

from msgspec import Meta, Struct

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.result import SOUND
from oksa_tools.studio.differences import Differences
from oksa_tools.studio.edits import ClassName, Index, class_number
from oksa_tools.studio.labels import label_under
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.workbench import Workbench
from oksa_tools.teaching import examples_on, forget, mark_complete, outline_at, outline_within, show
from oksa_tools.teaching.outlining import on_the_image
from oksa_tools.training.examples import defects_at, is_same_thing

api = Api()
Coordinate = Annotated[float, Meta(ge=-(1 << 30), le=1 << 30)]  # px
Rectangle = tuple[Coordinate, Coordinate, Coordinate, Coordinate]  # x, y, width, height
_MOST_AT_ONCE = 100  # examples


class OutlineRequest(Struct):
    """Names a click or a dragged box on a board."""

    board: str
    point: tuple[Coordinate, Coordinate] | None = None
    box: Rectangle | None = None


class Thing(Struct):
    """An outline on a board, and the class that it is shown as."""

    board: str
    name: ClassName
    bbox: Rectangle
    polygons: tuple[Annotated[tuple[tuple[Coordinate, Coordinate], ...], Meta(min_length=1)], ...] = ()


class ShowRequest(Struct, rename="camel"):
    """Makes examples, which Undo takes back together. Only with `new_class` may they name a class that is not there."""

    things: Annotated[list[Thing], Meta(min_length=1, max_length=_MOST_AT_ONCE)]
    new_class: bool = False


class ForgetRequest(Struct):
    """Names examples by their keys."""

    keys: list[str]


class CompleteRequest(Struct):
    """Says whether all defects of a board are marked."""

    board: str
    complete: bool


class EffectsRequest(Struct):
    """Names the `version` of the painting that a change led to."""

    version: Index


class _Outdated(Exception):
    pass


@api.post("teach/outline")
def outline(workbench: Workbench, request: OutlineRequest) -> JsonObject:
    """Return the thing in a place: its outline, what it is `now`, its label's class, and the example that it is."""
    painting, inspector, _ = workbench.snapshot()
    board = workbench.board(request.board)
    inspection, examples = board.inspect_face(inspector), examples_on(painting.recipe, board.hash)
    labels = workbench.library.marks(board.path, painting) if workbench.library else []
    if request.box:
        found = outline_within(board.pixels, request.box)
    elif request.point:
        known = [*(each.label for each in examples), *labels]
        found = outline_at(inspection, *request.point, painting.recipe.features.block, known)
    else:
        raise OksaError("give a point or a box")
    labelled = label_under(found.bbox, labels)
    return {
        "board": board.key,
        "bbox": found.bbox,
        "polygons": found.polygons,
        "now": next((each.class_name for each in defects_at(inspection.face.defects, found)), SOUND),
        "guess": labelled and labelled.class_name,
        "example": next((each.key for each in examples if is_same_thing(each.label, found)), None),
    }


@api.post("teach/show")
def show_things(workbench: Workbench, request: ShowRequest) -> JsonObject:
    """Make the examples. Return each one's key and whether it waits for Learn, and the painting's new version."""
    pool, examples = workbench.await_candidates().pool, []
    with workbench.changing() as timeline:
        workbench.check_idle()
        painting, recipe = timeline.present, timeline.present.recipe
        for thing in request.things:
            if not request.new_class:
                class_number(painting, thing.name)
            board = workbench.board(thing.board)
            label = on_the_image(Label(thing.name, thing.bbox, thing.polygons), board.pixels)
            recipe, example = show(recipe, board.pixels, board.name, label, pool)
            examples.append({"key": example.key, "name": thing.name, "waits": example.waits})
        timeline.advance(painting.taught(recipe))
        return {"examples": examples, "version": workbench.version + 1}


@api.post("teach/forget")
def forget_examples(workbench: Workbench, request: ForgetRequest) -> JsonObject:
    """Remove examples, and return the painting's new version."""
    with workbench.changing() as timeline:
        workbench.check_idle()
        recipe = timeline.present.recipe
        for key in request.keys:
            recipe = forget(recipe, key)
        timeline.advance(timeline.present.taught(recipe))
        return {"version": workbench.version + 1}


@api.post("teach/complete")
def complete(workbench: Workbench, request: CompleteRequest) -> JsonObject:
    """Mark a board as complete or not, and return how many of its findings that has confirmed as examples."""
    pool, board = workbench.await_candidates().pool, workbench.board(request.board)
    with workbench.changing() as timeline:
        workbench.check_idle()
        old = timeline.present.recipe
        new = mark_complete(old, board.pixels, board.name, pool, request.complete)
        timeline.advance(timeline.present.taught(new))
        return {"confirmed": len(examples_on(new, board.hash)) - len(examples_on(old, board.hash))}


@api.get("teach/effects")
def effects(workbench: Workbench, request: EffectsRequest) -> JsonObject | None:
    """Return what else the latest change did to the images in memory, or None as soon as another has followed it."""
    with workbench.lock:
        painting, inspector, version = workbench.snapshot()
        if version != request.version or not (workbench.timeline and workbench.timeline.past):
            return None
        before = workbench.timeline.past[-1].recipe

    def go_on(_: float) -> None:
        if workbench.version != version:
            raise _Outdated

    meant = [(image, box) for image, box, _ in _shown(before) ^ _shown(painting.recipe)]
    try:
        found = Differences.find(workbench.boards_in_memory(), (Inspector(before), inspector), go_on, meant)
    except _Outdated:
        return None
    return found.summary(painting.recipe)


def _shown(recipe: Recipe) -> set[tuple[str, Rectangle, str]]:
    shown = recipe.examples.shown if recipe.examples else ()
    return {(each.image, each.label.bbox, each.label.class_name) for each in shown}
