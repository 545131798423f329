"""Routes that draw on the candidates of all images: the next question, and the look-alikes of an example."""

from typing import Annotated

from msgspec import Meta, Struct

from oksa_fastpath import Recipe
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.studio.galleries import GalleryItem, square_item
from oksa_tools.studio.routes.api import Api, JsonObject
from oksa_tools.studio.routes.teaching import Rectangle
from oksa_tools.studio.workbench import Workbench
from oksa_tools.teaching import CandidatePool
from oksa_tools.teaching.showing import example_by_key

api = Api()
_LOOK_ALIKES = 16


class AskRequest(Struct):
    """Carries the `place` of each candidate that the user has passed over."""

    passed: Annotated[list[tuple[str, Rectangle]], Meta(max_length=5000)]


class AlikeRequest(AskRequest):
    """Names an example by its key."""

    key: str


@api.get("teach/search")
def search(workbench: Workbench) -> JsonObject:
    """Start the search for candidates if it is due, and say how far it has come."""
    candidates, keeper = workbench.candidates(), workbench.candidate_keeper
    job = keeper.job if keeper.searching else None
    keys = [image.key for image in candidates.pool.images] if candidates else []
    return {
        "job": job and {"stage": job.stage, "share": job.share},
        "images": len(keys),
        "ofTheLine": sum(key.startswith("piece/") for key in keys),
    }


@api.post("teach/ask")
def ask(workbench: Workbench, request: AskRequest) -> JsonObject:
    """Return the next question, if one is left, and how much the latest answers have taught."""
    candidates = workbench.await_candidates()
    recipe, pool = workbench.painting.recipe, candidates.pool
    question, benefit = candidates.questioner.ask(recipe, request.passed), candidates.questioner.benefit(recipe)
    answer: JsonObject = benefit._asdict()
    if question:
        guess = None if question.guess in (UNKNOWN, UNNAMED) else question.guess
        (asked,) = _described(pool, recipe, [question.candidate])
        answer["question"] = asked | {"guess": guess, "reason": question.reason}
    return answer


@api.post("teach/alike")
def look_alikes(workbench: Workbench, request: AlikeRequest) -> JsonObject:
    """Return an example's look-alikes. Each says what it is `otherwise`, if the map has another class for it."""
    pool, recipe = workbench.await_candidates().pool, workbench.painting.recipe
    example = example_by_key(recipe, request.key)
    name, alike = example.label.class_name, pool.look_alikes(recipe, example.look, _LOOK_ALIKES, request.passed)
    by_map = pool.classes(recipe.replace(examples=None), alike).tolist()
    items = [
        item | {"otherwise": None if other in (name, UNKNOWN, UNNAMED) else other}
        for item, other in zip(_described(pool, recipe, alike), by_map, strict=True)
    ]
    return {"name": name, "items": items}


def _described(pool: CandidatePool, recipe: Recipe, candidates: list[int]) -> list[GalleryItem]:
    items = []
    for index, now in zip(candidates, pool.classes(recipe, candidates).tolist(), strict=True):
        image, label = pool.image_of[index], pool.sightings[index].label
        details = {"polygons": label.polygons, "place": pool.place(index), "now": now}
        items.append(square_item(pool.images[image].key, pool.sizes[image], label.bbox, recipe, **details))
    return items
