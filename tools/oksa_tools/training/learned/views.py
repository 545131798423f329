"""A teacher's views of the examples and of a recipe's candidates, so that each answer reaches those like it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from oksa_fastpath.recipe.teaching import LOOK_SIZE, Examples
from oksa_tools.datasets import Label, Sample
from oksa_tools.training.learned.hardware import threads
from oksa_tools.training.learned.teacher import DIMENSIONS, principal_features, view_boxes
from oksa_tools.training.passes import Passes
from oksa_tools.training.proposals import Sighting
from oksa_tools.training.snapshots import SnapshotSample, labels_within, snapshot_of

_MOST_VIEWS = 8000  # of candidates, at 4 to 13 ms each. Those that the recipe is least sure of come first.


def view_all(
    teacher: Any, examples: Examples, passes: Passes, found: list[tuple[Sample, Sighting]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the views of the examples, and of what was found: float32 [things, DIMENSIONS], as spread as the looks.

    A candidate that the teacher had no time for gets the mean view, which is 0.
    """
    chosen = np.argsort([abs(each.confidence - 0.6) for _, each in found], kind="stable")[:_MOST_VIEWS]
    things = [(found[index][0], found[index][1].label) for index in chosen]
    for example in examples.shown:
        snapshot = snapshot_of(example, examples)
        picture = SnapshotSample(Path(snapshot.image, str(snapshot.top)), None, snapshot=snapshot)
        things.append((picture, labels_within([example.label], snapshot)[0]))
    by_image: dict[Path, list[int]] = {}
    for index, (sample, _) in enumerate(things):
        by_image.setdefault(sample.address, []).append(index)
    images = [(things[own[0]][0], [things[index][1] for index in own]) for own in by_image.values()]
    with threads(1):  # for each of the threads that share the images
        seen = np.concatenate(list(passes.run("Asking the teacher", partial(_view, teacher), images)))
    reduce = principal_features(seen[:: 1 + len(seen) // 3000])
    as_listed = np.argsort(np.concatenate(list(by_image.values())))  # from the order by image to that of `things`
    reduced = reduce(seen[as_listed])
    reduced *= np.sqrt(LOOK_SIZE / DIMENSIONS)
    views = np.zeros((len(found), DIMENSIONS), np.float32)
    views[chosen] = reduced[: len(chosen)]
    return reduced[len(chosen) :], views


def _view(teacher: Any, image: tuple[Sample, list[Label]]) -> np.ndarray:
    return view_boxes(teacher, image[0].read(), [label.bbox for label in image[1]])
