"""Adding an example to a recipe, and taking one away."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import MAX_CLASSES, PALETTE, SurfaceClass
from oksa_fastpath.recipe.labels import Label, box_window
from oksa_fastpath.recipe.teaching import MAX_EXAMPLES, Example, Examples, Snapshot
from oksa_fastpath.regions.boxes import MOSTLY, share_within
from oksa_fastpath.result import MISSING, SOUND, UNKNOWN
from oksa_tools.teaching.outlining import outline_within
from oksa_tools.teaching.pool import CandidatePool
from oksa_tools.training.examples import act_on, defects_at, is_honoured, is_same_thing, with_example
from oksa_tools.training.proposals import as_label
from oksa_tools.training.side_effects import taken_back
from oksa_tools.training.snapshots import holds, image_hash, take_snapshot, window_rows

MAX_BYTES = 40 << 20  # of the examples' pictures, which leaves room for the rest of a recipe
_QUALITY = 92
_MOST_FRAGMENTS = 8  # of one thing, that become examples with it


class Shown(NamedTuple):
    """A recipe with a new example. The example says whether it `waits` for the next learning."""

    recipe: Recipe
    example: Example


def show(recipe: Recipe, pixels: np.ndarray, name: str, label: Label, pool: CandidatePool) -> Shown:
    """Return a recipe that has a label on an image as an example, in place of any that it had there.

    The label's class may be SOUND, or new to the recipe. `name` is the image's, for people.
    """
    image, recipe = image_hash(pixels), _with_class(recipe, label.class_name)
    for old in examples_on(recipe, image):
        recipe = _without(recipe, old) if is_same_thing(old.label, label) else recipe
    examples = recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes())
    if len(examples.shown) >= MAX_EXAMPLES:
        raise OksaError(f"a recipe holds at most {MAX_EXAMPLES} examples; remove some")
    snapshots = _with_snapshot(examples.snapshots, pixels, name, recipe.features.block, label)
    recipe = recipe.replace(examples=structs.replace(examples, snapshots=snapshots))
    recipe, example = act_on(recipe, pixels, label, image, pool.known)
    recipe = with_example(recipe, example)
    return _with_its_fragments(recipe, pixels, example, pool) if example.waits else Shown(recipe, example)


def examples_on(recipe: Recipe, image: str) -> list[Example]:
    """Return the examples that were shown on the image with this hash."""
    return [each for each in (recipe.examples.shown if recipe.examples else ()) if each.image == image]


def example_by_key(recipe: Recipe, key: str) -> Example:
    """Return the example with this key, or raise OksaError."""
    for example in recipe.examples.shown if recipe.examples else ():
        if example.key == key:
            return example
    raise OksaError("the recipe has no such example; it may have been removed already")


def forget(recipe: Recipe, key: str) -> Recipe:
    """Return the recipe without an example and its side effects, and without pictures that no longer show anything."""
    gone = example_by_key(recipe, key)
    recipe = _without(recipe, gone)
    assert recipe.examples
    others = [each.label for each in examples_on(recipe, gone.image)]
    # An image that has lost an example is no longer marked in full.
    snapshots = tuple(
        structs.replace(each, complete=False) if each.image == gone.image else each
        for each in recipe.examples.snapshots
        if each.image != gone.image or any(holds(each, label) for label in others)
    )
    return recipe.replace(examples=structs.replace(recipe.examples, snapshots=snapshots) if snapshots else None)


def mark_complete(recipe: Recipe, pixels: np.ndarray, name: str, pool: CandidatePool, complete: bool = True) -> Recipe:
    """Return a recipe that knows all of an image's defects to be marked, so that the rest of it is sound.

    What the recipe finds on the image, and no example corrects, is thereby confirmed as an example.
    """
    image, block = image_hash(pixels), recipe.features.block
    if complete:
        inspection = Inspector(recipe).inspect_face(pixels)
        face = inspection.face
        if face.fault:
            raise OksaError(f"this image cannot be inspected, so it cannot show what is sound: {face.fault}")
        corrected = [id(each) for own in examples_on(recipe, image) for each in defects_at(face.defects, own.label)]
        unconfirmed = [each for each in face.defects if id(each) not in corrected and each.class_name != MISSING]
        if any(each.class_name == UNKNOWN for each in unconfirmed):
            raise OksaError("this image has an unknown look; show it as a class or as sound first")
        for defect in unconfirmed:
            found = next(
                (as_label("", each.outline) for each in inspection.fragments if each.outline.bbox == defect.bbox), None
            )
            label = structs.replace(found or outline_within(pixels, defect.bbox), class_name=defect.class_name)
            recipe = show(recipe, pixels, name, label, pool).recipe
    examples = recipe.examples or Examples(shown=(), snapshots=(), look_scale=pool.look_scale.tobytes())
    snapshots = tuple(each for each in examples.snapshots if each.image != image)
    height, rows = len(pixels), window_rows((pixels.shape[1], len(pixels)), block)
    labels = [each.label for each in examples.shown if each.image == image]
    for top in range(0, height, rows):
        window = take_snapshot(pixels, name, block, range(min(top, height - rows), top + rows), _QUALITY)
        if complete or any(holds(window, label) for label in labels):
            snapshots += (structs.replace(window, complete=complete),)
    _check_size(snapshots)
    return recipe.replace(examples=structs.replace(examples, snapshots=snapshots) if snapshots else None)


def _without(recipe: Recipe, gone: Example) -> Recipe:
    assert recipe.examples
    shown = tuple(each for each in recipe.examples.shown if each.key != gone.key)
    recipe = recipe.replace(examples=structs.replace(recipe.examples, shown=shown))
    needed = {each.block_node for each in shown if each.label.class_name != SOUND and each.block_node is not None}
    return taken_back(recipe, gone.side_effects, needed) if gone.side_effects else recipe


def _with_its_fragments(recipe: Recipe, pixels: np.ndarray, example: Example, pool: CandidatePool) -> Shown:
    """A node takes one candidate. Where the thing is several, as a crack often is, each becomes an example."""
    label, whole = example.label, recipe
    rows, columns = box_window(label.bbox)
    box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
    for _ in range(_MOST_FRAGMENTS):
        inspection = Inspector(whole).inspect_face(pixels)
        if is_honoured(inspection.face.defects, label):
            assert whole.examples
            acting = structs.replace(example, waits=False)
            shown = tuple(acting if each.key == example.key else each for each in whole.examples.shown)
            return Shown(whole.replace(examples=structs.replace(whole.examples, shown=shown)), acting)
        taken = {each.key for each in examples_on(whole, example.image)}
        parts = [
            as_label(label.class_name, each.outline)
            for each, defect in inspection.fragments.items()
            if defect.class_name != label.class_name and share_within(each.outline.bbox, box) > MOSTLY
        ]
        parts = [part for part in parts if structs.replace(example, label=part).key not in taken]
        if not parts or len(taken) >= MAX_EXAMPLES:
            break
        whole, part = act_on(whole, pixels, parts[0], example.image, pool.known)
        whole = with_example(whole, part)
    return Shown(recipe, example)


def folded_class(name: str) -> str:
    """Return a name without the differences that a reader would miss: letter case, and how its words are joined."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name.strip()).casefold())


def _with_class(recipe: Recipe, name: str) -> Recipe:
    classes = recipe.boundaries.classes
    if name in recipe.boundaries.class_names:
        return recipe
    taken = {folded_class(each): each for each in (*recipe.boundaries.class_names, UNKNOWN, MISSING)}
    if twin := taken.get(folded_class(name)):
        raise OksaError(f"'{name}' cannot be a new class, as there is '{twin}'")
    if not 0 < len(name) <= 64 or name != name.strip() or not name.isprintable() or len(classes) >= MAX_CLASSES:
        raise OksaError(f"a recipe has at most {MAX_CLASSES - 1} classes, with names of 1 to 64 characters")
    unused = [colour for colour in PALETTE if all(each.colour != colour for each in classes)]
    added = SurfaceClass(name, (unused or PALETTE[1:])[0])
    return recipe.replace(boundaries=structs.replace(recipe.boundaries, classes=(*classes, added)))


def _with_snapshot(
    snapshots: tuple[Snapshot, ...], pixels: np.ndarray, name: str, block: int, label: Label
) -> tuple[Snapshot, ...]:
    image, height = image_hash(pixels), len(pixels)
    if any(each.image == image and holds(each, label) for each in snapshots):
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
