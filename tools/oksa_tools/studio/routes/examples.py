"""Routes for listing and exporting the examples, and for learning from them."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated

from msgspec import Meta, Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.teaching import Example
from oksa_tools.datasets import Dataset
from oksa_tools.studio.edits import ClassName, Index
from oksa_tools.studio.galleries import PAGE_SIZE, square_item
from oksa_tools.studio.labels import corrected_dataset
from oksa_tools.studio.learning import before_and_after, learn
from oksa_tools.studio.painting import MapName
from oksa_tools.studio.routes.api import Api, JsonObject, PathRequest
from oksa_tools.studio.snapshots import snapshot_key
from oksa_tools.studio.workbench import Workbench
from oksa_tools.teaching import export_examples
from oksa_tools.training import Progress
from oksa_tools.training.snapshots import labels_within, snapshot_of

api = Api()


class ExamplesRequest(Struct):
    """Asks for a page of the examples: all, those of a class, or those on some nodes of a map."""

    offset: Index = 0
    name: ClassName | None = None
    map: MapName | None = None
    nodes: frozenset[Index] = frozenset()

    def picks(self, example: Example) -> bool:
        """Tell whether the example is asked for."""
        node = example.block_node if self.map == "detection" else example.node
        return self.name in (None, example.label.class_name) and (self.map is None or node in self.nodes)


class LearnRequest(Struct, rename="camel"):
    """The form of Learn."""

    effort: Annotated[float, Meta(gt=0, le=100)] = 1.0
    keep_features: bool = False  # Classic and context features are otherwise replaced by learned ones.
    use_labels: bool = True


@api.post("examples")
def listed(workbench: Workbench, request: ExamplesRequest) -> JsonObject:
    """Return a page of the examples, the newest first, and the keys of all that were asked for.

    Their pictures come from the recipe. An example's `origin` is its board and its box there, if that is at hand.
    """
    recipe, items = workbench.painting.recipe, []
    shown = list(filter(request.picks, reversed(recipe.examples.shown))) if recipe.examples else []
    candidates = workbench.candidates() if shown else None
    for example in shown[request.offset : request.offset + PAGE_SIZE]:
        assert recipe.examples
        snapshot = snapshot_of(example, recipe.examples)
        origin = candidates.pool.image_by_hash.get(example.image) if candidates else None
        details = {
            "key": example.key,
            "name": example.label.class_name,
            "image": snapshot.name,
            "waits": example.waits,
            "learned": example.learned,
            "origin": origin and {"board": origin.key, "bbox": example.label.bbox},
        }
        box, size = labels_within([example.label], snapshot)[0].bbox, (snapshot.width, snapshot.rows)
        items.append(square_item(snapshot_key(snapshot), size, box, recipe, **details))
    return {"total": len(shown), "items": items, "keys": [each.key for each in shown]}


@api.post("examples/export")
def export(workbench: Workbench, request: PathRequest) -> None:
    """Write the examples' pictures and a COCO file into a new folder."""
    folder = request.resolved()
    workbench.tell(f"Wrote {export_examples(workbench.painting.recipe, folder)} pictures and their labels to {folder}")


@api.get("learn")
def learn_choices(workbench: Workbench) -> JsonObject:
    """Return the recipe's kind of features, and whether this machine can train networks."""
    return {"features": workbench.painting.recipe.features.kind, "networks": find_spec("torch") is not None}


@api.post("learn")
def start_learning(workbench: Workbench, request: LearnRequest) -> None:
    """Start the job that learns on from the examples, the painting and the open images."""
    old, library = workbench.painting, workbench.library
    if not (library or old.recipe.memory):
        raise OksaError("this recipe remembers no images to learn from; open a folder first")

    def work(progress: Progress) -> None:
        dataset = Dataset([], [])
        if library:
            dataset = corrected_dataset(library, old, library.readable(progress, workbench.complain))
        dataset = dataset if request.use_labels else dataset.without_labels()
        features = old.recipe.features.kind if request.keep_features else None
        training = learn(old.recipe, dataset, request.effort, features, progress)
        training = replace(training, recipe=workbench.with_examples_placed(training.recipe, progress))
        comparison = before_and_after(old, training, workbench.boards_in_memory(), library, progress)
        with workbench.changing() as timeline:
            timeline.advance(old.moved_to(training.recipe))
            workbench.comparison = comparison | {"revision": training.recipe.revision}

    workbench.start_job("Learning", work)


@api.get("learn/comparison")
def comparison(workbench: Workbench) -> JsonObject:
    """Return how the latest Learn has changed the findings."""
    if workbench.comparison is None:
        raise OksaError("nothing has been learned since the studio started")
    return workbench.comparison
