"""Adding an example to a recipe, and taking one away."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import MAX_CLASSES, PALETTE, SurfaceClass
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.recipe.teaching import MAX_EXAMPLES, Example, Examples, Snapshot
from oksa_fastpath.result import MISSING, NO_NODE, UNKNOWN
from oksa_tools.teaching.pool import CandidatePool
from oksa_tools.training.examples import act_on, defects_at, is_honoured, same_things, with_example
from oksa_tools.training.snapshots import image_hash, take_snapshot, window_rows

MAX_BYTES = 40 << 20  # of the examples' pictures, which leaves room for the rest of a recipe
_QUALITY = 92


@dataclass(frozen=True)
class Shown:
    """What came of showing an example."""

    recipe: Recipe
    example: Example
    acts: bool  # The recipe now agrees with it. If not, it waits for the next learning.
    others: dict[tuple[str, str], int]  # candidates in the pool that changed with it, by their class before and after


def show(recipe: Recipe, pixels: np.ndarray, name: str, label: Label, pool: CandidatePool) -> Shown:
    """Return a recipe that has a label on an image as an example, in place of any that it had there.

    The label's class may be SOUND, or new to the recipe. `name` is the image's, for people.
    """
    before, image = recipe, image_hash(pixels)
    recipe = _with_class(recipe, label.class_name)
    examples = recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes())
    kept = tuple(each for each in examples.shown if each.image != image or not _is_same(each.label, label))
    if len(kept) >= MAX_EXAMPLES:
        raise OksaError(f"a recipe holds at most {MAX_EXAMPLES} examples; remove some")
    snapshots = _with_snapshot(examples.snapshots, pixels, name, recipe.features.block, label)
    recipe = recipe.replace(examples=structs.replace(examples, shown=kept, snapshots=snapshots))
    recipe, example = act_on(recipe, pixels, label, image, pool.known)
    recipe = with_example(recipe, example)
    was, now, others = pool.classes(before), pool.classes(recipe), dict[tuple[str, str], int]()
    for index in np.flatnonzero(was != now).tolist():
        itself = pool.hashes[pool.image_of[index]] == image and _is_same(pool.sightings[index].label, label)
        change = str(was[index]), str(now[index])
        others |= {} if itself else {change: others.get(change, 0) + 1}
    return Shown(recipe, example, is_honoured(Inspector(recipe).inspect_face(pixels).face.defects, label), others)


def forget(recipe: Recipe, key: str) -> Recipe:
    """Return the recipe without an example, and without pictures that no longer show anything."""
    examples = recipe.examples
    gone = [each for each in (examples.shown if examples else ()) if each.key == key]
    if not (examples and gone):
        raise OksaError("the recipe has no such example; it may have been removed already")
    shown = tuple(each for each in examples.shown if each.key != key)
    # An image that has lost an example is no longer marked in full.
    snapshots = tuple(
        structs.replace(each, complete=False) if each.image == gone[0].image else each
        for each in examples.snapshots
        if each.image != gone[0].image or any(_holds(each, other.label) for other in shown if other.image == each.image)
    )
    return recipe.replace(examples=structs.replace(examples, shown=shown, snapshots=snapshots) if snapshots else None)


def mark_complete(recipe: Recipe, pixels: np.ndarray, name: str, pool: CandidatePool, complete: bool = True) -> Recipe:
    """Return a recipe that knows all of an image's defects to be marked, so that the rest of it is sound.

    What the recipe finds on the image, and no example corrects, is thereby confirmed as an example.
    """
    image, block = image_hash(pixels), recipe.features.block
    if complete:
        face = Inspector(recipe).inspect_face(pixels).face
        own = [each.label for each in (recipe.examples.shown if recipe.examples else ()) if each.image == image]
        corrected = [id(each) for label in own for each in defects_at(face.defects, label)]
        unconfirmed = [each for each in face.defects if id(each) not in corrected and each.class_name != MISSING]
        if any(each.class_name == UNKNOWN for each in unconfirmed):
            raise OksaError("this image has an unknown look; show it as a class or as sound first")
        for defect in (each for each in unconfirmed if each.node != NO_NODE):
            x, y, width, height = map(float, defect.bbox)
            recipe = show(recipe, pixels, name, Label(defect.class_name, (x, y, width, height)), pool).recipe
    examples = recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes())
    snapshots = tuple(each for each in examples.snapshots if each.image != image)
    height, rows = len(pixels), window_rows((pixels.shape[1], len(pixels)), block)
    labels = [each.label for each in examples.shown if each.image == image]
    for top in range(0, height, rows):
        window = take_snapshot(pixels, name, block, range(min(top, height - rows), top + rows), _QUALITY)
        if complete or any(_holds(window, label) for label in labels):
            snapshots += (structs.replace(window, complete=complete),)
    _check_size(snapshots)
    return recipe.replace(examples=structs.replace(examples, snapshots=snapshots) if snapshots else None)


def _with_class(recipe: Recipe, name: str) -> Recipe:
    classes = recipe.boundaries.classes
    if name in recipe.boundaries.class_names:
        return recipe
    taken = {each.casefold(): each for each in (*recipe.boundaries.class_names, UNKNOWN, MISSING)}
    if name.strip().casefold() in taken:
        raise OksaError(f"'{name}' cannot be a new class, as there is '{taken[name.strip().casefold()]}'")
    if not 0 < len(name) <= 64 or name != name.strip() or len(classes) >= MAX_CLASSES:
        raise OksaError(f"a recipe has at most {MAX_CLASSES - 1} classes, with names of 1 to 64 characters")
    unused = [colour for colour in PALETTE if all(each.colour != colour for each in classes)]
    added = SurfaceClass(name, (unused or PALETTE[1:])[0])
    return recipe.replace(boundaries=structs.replace(recipe.boundaries, classes=(*classes, added)))


def _with_snapshot(
    snapshots: tuple[Snapshot, ...], pixels: np.ndarray, name: str, block: int, label: Label
) -> tuple[Snapshot, ...]:
    image, height = image_hash(pixels), len(pixels)
    if any(each.image == image and _holds(each, label) for each in snapshots):
        return snapshots
    rows = window_rows((pixels.shape[1], height), block)
    top = int(np.clip(label.bbox[1] + label.bbox[3] / 2 - rows / 2, 0, height - rows))
    snapshots += (take_snapshot(pixels, name, block, range(top, top + rows), _QUALITY),)
    _check_size(snapshots)
    return snapshots


def _check_size(snapshots: tuple[Snapshot, ...]) -> None:
    if sum(len(each.jpeg) for each in snapshots) > MAX_BYTES:
        raise OksaError(
            f"the pictures of a recipe's examples take at most {MAX_BYTES >> 20} MB; export the examples, "
            "train with them among the images, and remove them"
        )


def _holds(snapshot: Snapshot, label: Label) -> bool:
    return snapshot.top <= label.bbox[1] + label.bbox[3] / 2 < snapshot.top + snapshot.rows


def _is_same(first: Label, second: Label) -> bool:
    """Tell whether two labels show one thing, and not a small one on a large one."""
    areas = sorted(each.bbox[2] * each.bbox[3] for each in (first, second))
    return bool(same_things([first.bbox], second)) and 4 * areas[0] >= areas[1]
