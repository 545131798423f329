"""Makes a recipe's examples act on new maps."""

from contextlib import suppress

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.recipe.teaching import Example, Examples
from oksa_tools.teaching.pool import CandidatePool
from oksa_tools.teaching.showing import snapshot_of
from oksa_tools.training.examples import act_on
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.side_effects import joined
from oksa_tools.training.snapshots import image_hash, labels_within, snapshot_pixels


def on_new_maps(recipe: Recipe, pool: CandidatePool, progress: Progress = silent) -> Recipe:
    """Return the recipe with a node for each example that its maps get wrong. The pool may be of the maps before.

    An example is taken from its own image if the pool has that. A narrow node would miss it, if made from a snapshot.
    """
    if (examples := recipe.examples) is None:
        return recipe
    plain = [structs.replace(each, radius=0, node=None, block_node=None) for each in examples.shown]
    recipe, placed = recipe.replace(examples=structs.replace(examples, shown=tuple(plain))), list[Example]()
    for old in plain:
        progress("Placing the examples", len(placed) / len(plain))
        try:
            recipe, new = act_on(recipe, *_picture_of(old, examples, pool), old.image, pool.known)
            effects = joined(old.side_effects, new.side_effects)
            placed.append(structs.replace(new, label=old.label, learned=old.learned, side_effects=effects))
        except OksaError:  # It does not lie on what the recipe takes for the piece.
            placed.append(structs.replace(old, waits=True))
    return recipe.replace(examples=structs.replace(examples, shown=tuple(placed)))


def _picture_of(example: Example, examples: Examples, pool: CandidatePool) -> tuple[np.ndarray, Label]:
    with suppress(OksaError):
        if (image := pool.image_by_hash.get(example.image)) and image_hash(pixels := image.read()) == example.image:
            return pixels, example.label
    snapshot = snapshot_of(example, examples)
    return snapshot_pixels(snapshot), labels_within([example.label], snapshot)[0]
