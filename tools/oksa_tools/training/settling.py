"""Makes a recipe's examples act on new maps."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.recipe.teaching import LOOK_SIZE, Example, Examples
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.training.examples import KnownLooks, act_on, labelled_as
from oksa_tools.training.options import Progress
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.proposals import sightings_of
from oksa_tools.training.side_effects import joined
from oksa_tools.training.snapshots import SnapshotSample, image_hash, labels_within, snapshot_of, snapshot_pixels

Originals = Mapping[str, Callable[[], np.ndarray]]  # reads an image, by the hash of its pixels

_MOST_IMAGES = 1000  # whose candidates keep an example's node from reaching too far


def with_learned_examples(recipe: Recipe, examples: Examples, samples: list[Sample], passes: Passes) -> Recipe:
    """Return a recipe that was just trained on the samples, with its examples."""
    some, names = spread_over(samples, _MOST_IMAGES), {each.name for each in examples.snapshots}
    seen = passes.run("Checking the examples", partial(sightings_of, FileInspector(recipe)), some)
    found = [(each, one) for one, own in zip(some, seen, strict=True) for each in own or []]
    known = KnownLooks(
        np.array([each.look for each, _ in found], np.float32).reshape(-1, LOOK_SIZE),
        np.array([labelled_as(each.label, one.labels if one.fully_labelled else None) for each, one in found], str),
    )
    at_hand = [each for each in samples if each.address.name in names and not isinstance(each, SnapshotSample)]
    learned = tuple(structs.replace(each, learned=True, side_effects=None) for each in examples.shown)
    recipe = recipe.replace(examples=structs.replace(examples, shown=learned))
    return on_new_maps(recipe, known, {image_hash(each.read()): each.read for each in at_hand}, passes.progress)


def on_new_maps(recipe: Recipe, known: KnownLooks, originals: Originals, progress: Progress) -> Recipe:
    """Return the recipe with a node for each example that its maps get wrong.

    An example is taken from its own image if that is at hand. A narrow node would miss it, if made from a snapshot.
    """
    if (examples := recipe.examples) is None:
        return recipe
    plain = [structs.replace(each, radius=0, node=None, block_node=None) for each in examples.shown]
    recipe, placed = recipe.replace(examples=structs.replace(examples, shown=tuple(plain))), list[Example]()
    for old in plain:
        progress("Placing the examples", len(placed) / len(plain))
        try:
            recipe, new = act_on(recipe, *_picture_of(old, examples, originals), old.image, known)
            effects = joined(old.side_effects, new.side_effects)
            placed.append(structs.replace(new, label=old.label, learned=old.learned, side_effects=effects))
        except OksaError:  # It does not lie on what the recipe takes for the piece.
            placed.append(structs.replace(old, waits=True))
    return recipe.replace(examples=structs.replace(examples, shown=tuple(placed)))


def _picture_of(example: Example, examples: Examples, originals: Originals) -> tuple[np.ndarray, Label]:
    with suppress(OksaError):
        if (read := originals.get(example.image)) and image_hash(pixels := read()) == example.image:
            return pixels, example.label
    snapshot = snapshot_of(example, examples)
    return snapshot_pixels(snapshot), labels_within([example.label], snapshot)[0]
