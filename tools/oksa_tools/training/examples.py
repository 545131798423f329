"""Examples act at once: each widens the norms, opens the detection map and adds a node, as far as it needs to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.recipe.labels import Label, box_window
from oksa_fastpath.recipe.teaching import LOOK_SIZE, SAME_LOOK, Example, Examples
from oksa_fastpath.regions.description import describe_looks
from oksa_fastpath.regions.region import Outline
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import SOUND, UNKNOWN, Defect
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.answers import look_distances
from oksa_tools.training.norms import widen_norms
from oksa_tools.training.proposals import box_outline
from oksa_tools.training.side_effects import side_effects

# These are our own choices. A sound example dismisses what may be a defect, so its node is the smaller.
_ALIKE_SHARE, _SOUND_ALIKE_SHARE = 0.02, 0.004  # of the candidates on other images, that a node may take in
_WIDEST, _SOUND_WIDEST = 5.5, 4.0  # radii, in scaled looks
_NAMING = 6.0  # the radius of a node that only names what has no class yet. Among those, the nearest wins.
_TOWARDS_OTHERS = 0.7  # of the way to the nearest thing that is known to be something else
_MOST_OPENED = 0.004  # of the surface, that an example may make suspect
_SAME_THING = 0.1  # IoU
_NEIGHBOUR = 0.3  # the IoU up to which a defect may overlap a sound example, if it lies mostly outside


@dataclass(frozen=True)
class KnownLooks:
    """The looks of candidates on other images, which say how far an example's node may reach."""

    looks: np.ndarray  # float32 [candidates, LOOK_SIZE]
    labelled_as: np.ndarray  # str [candidates]: what a person's label says that each is, or ""


def act_on(recipe: Recipe, pixels: np.ndarray, label: Label, image: str, known: KnownLooks) -> tuple[Recipe, Example]:
    """Return the recipe with the norms and the detection boundary that an example needs, and the example.

    The recipe's `examples` exist, and do not hold this one yet. `image` is its name in them.
    """
    assert recipe.examples
    before, inspection = recipe, Inspector(recipe).inspect_face(pixels)
    candidate = _candidate_at(inspection, label)
    if candidate is None and label.class_name != SOUND and (opened := _with_suspect_nodes(recipe, inspection, label)):
        reopened = Inspector(opened).inspect_face(pixels)
        if candidate := _candidate_at(reopened, label):
            recipe, inspection = opened, reopened
    look = describe_looks(
        inspection.blocks.image, [candidate.outline if candidate else _outline_of(label, pixels)], recipe.features.block
    )[0]
    example = Example(
        image=image,
        label=label,
        look=look.tobytes(),
        confidence=candidate.confidence if candidate else None,
        node=candidate.node if candidate else None,
        block_node=next(iter(_nodes_under(recipe, inspection, label).tolist()), None),
        side_effects=side_effects(before, recipe),
    )
    if is_honoured(inspection.face.defects, label):
        return recipe, example
    assert recipe.examples
    if candidate:
        was = Inspector(recipe).stages.recogniser.class_by_map(candidate)
        radius = (
            _NAMING
            if was == UNNAMED and label.class_name != SOUND
            else _radius(look, label.class_name, recipe.examples, known)
        )
        example = structs.replace(example, was=was, radius=radius)
    defects = Inspector(with_example(recipe, example)).inspect_face(pixels).face.defects
    if not is_honoured(defects, label) and any(each.class_name == UNKNOWN for each in defects_at(defects, label)):
        recipe = widen_norms(recipe, pixels, label)
        defects = Inspector(with_example(recipe, example)).inspect_face(pixels).face.defects
    waits = not is_honoured(defects, label)
    return recipe, structs.replace(example, waits=waits, side_effects=side_effects(before, recipe))


def with_example(recipe: Recipe, example: Example) -> Recipe:
    """Return the recipe with one more example. Nodes of other classes shrink so that they do not reach it."""
    assert recipe.examples
    scale, look = (np.frombuffer(each, np.float32) for each in (recipe.examples.look_scale, example.look))
    shown = []
    for other in recipe.examples.shown:
        if 0 < other.radius != _NAMING and other.label.class_name != example.label.class_name:
            distance = float(np.linalg.norm((np.frombuffer(other.look, np.float32) - look) * scale))
            other = structs.replace(other, radius=min(other.radius, _TOWARDS_OTHERS * distance))
        shown.append(other)
    return recipe.replace(examples=structs.replace(recipe.examples, shown=(*shown, example)))


def is_honoured(defects: Sequence[Defect], label: Label) -> bool:
    """Tell whether a face's defects agree with an example on it."""
    if label.class_name == SOUND:
        return not same_things([each.bbox for each in defects], label, _NEIGHBOUR)
    there = defects_at(defects, label)
    return bool(there) and there[0].class_name == label.class_name


def defects_at(defects: Sequence[Defect], label: Label) -> list[Defect]:
    """Return the defects that are the thing which a label shows, the best fit first."""
    return [defects[index] for index in same_things([each.bbox for each in defects], label)]


def same_things(boxes: Sequence[Sequence[float]], label: Label, least_fit: float = _SAME_THING) -> list[int]:
    """Return the indices of the boxes that fit a label or lie mostly within it, the best fit first."""
    if not boxes:
        return []
    others, own = np.array(boxes, float), np.array([label.bbox], float)
    fits = box_fits(own, others)[0]
    areas = others[:, 2:].prod(axis=1)
    within = fits * (areas + own[0, 2:].prod()) / (1 + fits) / areas.clip(1)
    return [index for index in np.argsort(-fits).tolist() if fits[index] > least_fit or within[index] > 0.6]


def is_same_thing(first: Label, second: Label) -> bool:
    """Tell whether two labels show one thing, and not a small one on a large one."""
    areas = sorted(each.bbox[2] * each.bbox[3] for each in (first, second))
    return bool(same_things([first.bbox], second)) and 4 * areas[0] >= areas[1]


def labelled_as(found: Label, labels: list[Label] | None) -> str:
    """Return what an image's full labels say that a candidate on it is, or "" if it has none."""
    if labels is None:
        return ""
    there = same_things([label.bbox for label in labels], found)
    return labels[there[0]].class_name if there else SOUND


def _looks_of(examples: Examples) -> KnownLooks:
    looks = np.frombuffer(b"".join(each.look for each in examples.shown), np.float32).reshape(-1, LOOK_SIZE)
    return KnownLooks(looks, np.array([each.label.class_name for each in examples.shown], str))


def _candidate_at(inspection: Inspection, label: Label) -> Candidate | None:
    """Return the candidate that a label shows. One that is reported comes before one that is dismissed."""
    there = [
        inspection.candidates[index]
        for index in same_things([each.outline.bbox for each in inspection.candidates], label)
    ]
    return next(iter([each for each in there if each in inspection.fragments] + there), None)


def _nodes_under(recipe: Recipe, inspection: Inspection, label: Label) -> np.ndarray:
    """Return the detection nodes of the blocks under a label, the most suspect first."""
    block = recipe.features.block
    rows, columns = (slice(side.start // block, -(-side.stop // block)) for side in box_window(label.bbox))
    under = np.unique(inspection.blocks.nodes[rows, columns])
    return under[under >= 0][np.argsort(-recipe.detection.suspicion[under[under >= 0]])]


def _with_suspect_nodes(recipe: Recipe, inspection: Inspection, label: Label) -> Recipe | None:
    """Return the recipe with the likeliest nodes under a label painted suspect, unless they hold much other surface."""
    trained, under = recipe.detection, _nodes_under(recipe, inspection, label)[:3]
    opened = under[np.cumsum(trained.hits[under]) <= _MOST_OPENED * trained.hits.sum()]
    if not opened.size:
        return None
    zones = np.frombuffer(recipe.boundaries.detection, np.uint8).copy()
    zones[opened] = Zone.SUSPECT
    return recipe.replace(boundaries=structs.replace(recipe.boundaries, detection=zones.tobytes()))


def _outline_of(label: Label, pixels: np.ndarray) -> Outline:
    rows, columns = box_window(label.bbox)
    mask = np.zeros(pixels.shape[:2], np.uint8)
    label.draw(mask)
    if not (inside := mask[rows, columns] > 0).size:
        raise OksaError("the example does not lie on the image")
    return box_outline((columns.start, rows.start, *inside.shape[::-1]), inside)


def _radius(look: np.ndarray, name: str, examples: Examples, known: KnownLooks) -> float:
    """Return a radius that takes in a few look-alikes, and stops short of all that is known to be something else."""
    scale, shown = np.frombuffer(examples.look_scale, np.float32), _looks_of(examples)
    distances = look_distances(look[None] * scale, np.vstack([known.looks, shown.looks]) * scale)[0]
    names = np.concatenate([known.labelled_as, shown.labelled_as])
    # Something at no distance is this very thing, which the example relabels.
    others = distances[(names != "") & (names != name) & (distances > SAME_LOOK)]
    radius, share = (_SOUND_WIDEST, _SOUND_ALIKE_SHARE) if name == SOUND else (_WIDEST, _ALIKE_SHARE)
    if len(known.looks) > 3:
        radius = min(radius, np.sort(distances[: len(known.looks)])[max(int(share * len(known.looks)), 3)])
    return float(max(min(radius, _TOWARDS_OTHERS * others.min(initial=np.inf)), SAME_LOOK))
