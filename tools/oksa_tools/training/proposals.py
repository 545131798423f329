"""What a recipe finds where nobody has labelled, as labels for the next training. This is how painting teaches."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from oksa_daemon.parts.renames import painted_renames
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.recipe.teaching import LOOK_SIZE
from oksa_fastpath.regions.description import describe_looks
from oksa_fastpath.regions.region import Outline, PixelBox, Region
from oksa_fastpath.result import NO_NODE, SOUND, UNKNOWN
from oksa_tools.datasets import Label, Sample
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.matching import box_fits
from oksa_tools.training.answers import AnswerModel
from oksa_tools.training.passes import Passes

NAMELESS = ""  # the class of a proposal that says only where a defect is
_WELL_SHOWN = 10  # labels of a class, from which they teach it better than a model's guesses would
_WORTH_FINDING = 0.3  # the chance of a defect. It is under a half, as a false alarm costs less than an escape.
# A distance of scaled looks. Two candidates typically lie sqrt(2 * LOOK_SIZE) apart.
_LIKE_AN_EXAMPLE = 0.75 * np.sqrt(2 * LOOK_SIZE)
_SAME_THING = 0.15  # IoU


class Sighting(NamedTuple):
    """One candidate of a recipe on an image."""

    label: Label  # its class is what the recipe makes of it, SOUND and UNKNOWN included
    confidence: float
    node: int
    look: np.ndarray
    by_map: str  # its class before the examples had their say


# Returns a teacher's views of a recipe's examples, and of these candidates.
Viewer = Callable[[list[tuple[Sample, Sighting]]], tuple[np.ndarray, np.ndarray]]


def find_sightings(inspector: Inspector, pixels: np.ndarray) -> list[Sighting] | None:
    """Return the candidates of an image and what its checks find unknown, or None if it cannot be inspected."""
    inspection, recogniser = inspector.inspect_face(pixels), inspector.stages.recogniser
    if inspection.face.fault:
        return None
    candidates, block = inspection.candidates, inspector.recipe.features.block
    unknown = [each for each in inspection.face.defects if each.node == NO_NODE and each.class_name == UNKNOWN]
    outlines = [each.outline for each in candidates] + [box_outline(each.bbox) for each in unknown]
    named = [
        (recogniser.class_of(each), each.confidence, each.node, recogniser.class_by_map(each)) for each in candidates
    ]
    named += [(UNKNOWN, 1.0, NO_NODE, UNKNOWN)] * len(unknown)
    looks = describe_looks(inspection.blocks.image, outlines, block)
    return [
        Sighting(as_label(name, outline), confidence, node, look, by_map)
        for outline, look, (name, confidence, node, by_map) in zip(outlines, looks, named, strict=True)
    ]


def box_outline(box: PixelBox, mask: np.ndarray | None = None) -> Outline:
    """Return an outline that belongs to no region. Without a mask it fills its box."""
    return Outline(Region(0, 0, np.zeros((0, 0), np.uint8)), box, np.ones((1, 1), bool) if mask is None else mask)


def as_label(name: str, outline: Outline) -> Label:
    """Return an outline as a label with polygons."""
    x, y, width, height = outline.bbox
    mask = cv2.resize(outline.mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    return label_of_mask(name, mask, x, y)


def label_of_mask(name: str, mask: np.ndarray, x: int, y: int) -> Label:
    """Return a label whose box is that of a uint8 mask with its corner at (x, y)."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    polygons = tuple(tuple(map(tuple, each[:, 0].astype(float).tolist())) for each in contours if len(each) > 2)
    return Label(name, (float(x), float(y), float(mask.shape[1]), float(mask.shape[0])), polygons)


def propose(
    recipe: Recipe, samples: list[Sample], labelled: list[Sample], passes: Passes, viewer: Viewer | None = None
) -> dict[Path, list[Label]]:
    """Return the proposals for each sample that can be inspected, by its address. They keep off what people marked.

    The recipe's examples correct them. A class that the `labelled` samples show well is left NAMELESS, unless it
    was painted, or examples gave it where few images are labelled in full.
    """
    seen = list(passes.run("Proposing defects", partial(sightings_of, FileInspector(recipe)), samples))
    margin = 0 if isinstance(recipe.features, LearnedSettings) else max(1, recipe.features.block // 16)
    found = [(sample, sighting) for sample, own in zip(samples, seen, strict=True) for sighting in own or []]
    answered = recipe.examples and found
    names = _by_the_answers(recipe, found, viewer) if answered else [each.label.class_name for _, each in found]
    counts = Counter(label.class_name for sample in labelled for label in sample.labels or [])
    well_shown = {name for name, count in counts.items() if count >= _WELL_SHOWN}
    in_full = [label.class_name for sample in labelled if sample.fully_labelled for label in sample.labels or []]
    if len(in_full) >= _WELL_SHOWN and UNNAMED not in in_full:  # Then every kind of defect is taken to have a name.
        well_shown.add(UNNAMED)
    painted, named = repainted_nodes(recipe), iter(names)
    proposals: dict[Path, list[Label]] = {}
    for sample, own in zip(samples, seen, strict=True):
        marked = [] if sample.fully_labelled else [*(sample.labels or []), *sample.sound]
        for sighting, name in zip(own or [], named, strict=False):
            if name != SOUND and not overlaps(sighting.label, marked):
                # Were the answers' names kept only for rare classes, those would seem the common ones.
                is_answered = name not in (sighting.by_map, UNNAMED) and len(in_full) < _WELL_SHOWN
                name = NAMELESS if name in well_shown and sighting.node not in painted and not is_answered else name
                proposals.setdefault(sample.address, []).append(
                    structs.replace(_grown(sighting.label, margin), class_name=name)
                )
        if own is not None:
            proposals.setdefault(sample.address, [])
    return proposals


def todays_names(recipe: Recipe, passes: Passes, samples: list[Sample]) -> dict[str, str]:
    """Return each class that a recipe was trained with under its name now, or as SOUND if it was painted away.

    A class that is gone takes the name that the recipe now gives most of its labels on the samples.
    """
    assert recipe.memory
    trained, now = recipe.memory.boundaries, recipe.boundaries.class_names
    names = {name: name for name in trained.class_names if name in now} | dict(
        painted_renames(trained, recipe.boundaries)
    )
    for gone in set(trained.class_names) - set(names):
        showing = [each for each in samples if any(label.class_name == gone for label in each.labels or [])][:40]
        votes = Counter[str]()
        for sample, own in zip(
            showing,
            passes.run("Following the painting", partial(sightings_of, FileInspector(recipe)), showing),
            strict=True,
        ):
            labels = [label for label in sample.labels or [] if label.class_name == gone]
            votes.update(each.label.class_name for each in own or [] if overlaps(each.label, labels))
        names[gone] = max(now, key=votes.__getitem__)
    return names


def as_painted(recipe: Recipe, nodes: set[int], samples: list[Sample], passes: Passes) -> list[Sample]:
    """Return the samples with the labels that lie on these recognition nodes changed to what is painted there."""
    if not (nodes and any(sample.fully_labelled for sample in samples)):
        return samples
    changed = []
    for sample, own in zip(
        samples,
        passes.run("Following the painting", partial(sightings_of, FileInspector(recipe)), samples),
        strict=True,
    ):
        if sample.fully_labelled:
            painted = [each.label for each in own or [] if each.node in nodes and each.label.class_name != UNKNOWN]
            labels = [label for label in sample.labels or [] if not overlaps(label, painted)]
            sample = replace(sample, labels=labels + [label for label in painted if label.class_name != SOUND])
        changed.append(sample)
    return changed


def repainted_nodes(recipe: Recipe) -> set[int]:
    """Return the recognition nodes that were painted since training, but for those that a moved slider explains."""
    trained, now = recipe.memory and recipe.memory.boundaries, recipe.boundaries
    if not trained or trained.recognition_map != now.recognition_map:
        return set() if trained else set(range(recipe.recognition.nodes))
    renames, nodes = painted_renames(trained, now), set()
    before, after = [renames.get(name, name) for name in trained.class_names], now.class_names
    for node, (was, painted) in enumerate(zip(trained.recognition, now.recognition, strict=True)):
        by_slider = SOUND in (before[was], after[painted]) and 0.05 < recipe.recognition.suspicion[node] < 0.7
        if before[was] != after[painted] and not by_slider:
            nodes.add(node)
    return nodes


def _by_the_answers(recipe: Recipe, found: list[tuple[Sample, Sighting]], viewer: Viewer | None) -> list[str]:
    """Return each sighting's class, once the examples have moved the border of sound and named what is like them."""
    assert recipe.examples
    (shown, views), sightings = viewer(found) if viewer else (None, None), [each for _, each in found]
    model, looks = AnswerModel(recipe.examples, shown), np.array([each.look for each in sightings])
    chances = model.chance_of_defect(looks, np.array([each.confidence for each in sightings]), views)
    kept = _likeliest(chances, sightings)
    alike = model.distances(looks, defects_only=True) < _LIKE_AN_EXAMPLE
    likeliest = model.class_chances(looks, views).argmax(axis=1) if model.classes else np.zeros(len(looks), int)
    has_unnamed, painted, names = UNNAMED in recipe.boundaries.class_names, repainted_nodes(recipe), []
    for sighting, is_kept, near, best in zip(sightings, kept, alike, likeliest, strict=True):
        name = sighting.label.class_name
        open_to_answers = sighting.by_map in (name, UNNAMED) and sighting.node not in painted
        if model.knows_sound and open_to_answers and name != UNKNOWN:
            if not is_kept:
                name = SOUND
            elif name == SOUND:
                name = UNNAMED if has_unnamed else NAMELESS
        if near and has_unnamed and name != SOUND and sighting.by_map in (UNNAMED, SOUND):
            name = model.classes[best]
        names.append(name)
    return names


def _likeliest(chances: np.ndarray, sightings: list[Sighting]) -> np.ndarray:
    """Return bool [sightings]: those to take for defects.

    A few answers rank candidates well, but say only roughly how many are defects. So the count is halfway between the
    one that they suggest and the recipe's own.
    """
    reported = sum(each.label.class_name != SOUND for each in sightings)
    count = round((reported + np.count_nonzero(chances > _WORTH_FINDING)) / 2)
    return np.isin(np.arange(len(chances)), np.argsort(-chances, kind="stable")[:count])


def _grown(label: Label, margin: int) -> Label:
    """An outline by contrast holds only a defect's core, so it teaches better with a margin."""
    if not margin:
        return label
    x, y, width, height = map(round, label.bbox)
    mask = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    for polygon in label.polygons or [
        ((x, y), (x + width - 1, y), (x + width - 1, y + height - 1), (x, y + height - 1))
    ]:
        cv2.fillPoly(mask, [np.rint(polygon).astype(np.int32)], 1, offset=(margin - x, margin - y))
    return label_of_mask(
        label.class_name, cv2.dilate(mask, np.ones((2 * margin + 1,) * 2, np.uint8)), x - margin, y - margin
    )


def sightings_of(inspector: FileInspector, sample: Sample) -> list[Sighting] | None:
    """Return what `find_sightings` does for a sample."""
    return find_sightings(inspector.inspector, sample.read())


def overlaps(label: Label, others: list[Label]) -> bool:
    """Tell whether a label is of the same thing as any of the others."""
    if not others:
        return False
    return bool(
        box_fits(np.array([label.bbox], float), np.array([each.bbox for each in others], float)).max() > _SAME_THING
    )
