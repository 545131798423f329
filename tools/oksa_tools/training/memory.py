"""A recipe's memory of its training images, and its examples, as samples to train on."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.teaching import Examples, Memory, Remembered
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Sample
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.passes import Passes
from oksa_tools.training.snapshots import SnapshotSample, labels_within, take_snapshot, window_rows

_BYTES, _MOST_IMAGES, _HELD_SHARE = 10 << 20, 500, 0.25
_QUALITY = 85
_MEMORY, _EXAMPLES = Path("(memory)"), Path("(examples)")


def remember(
    recipe: Recipe, evidence: Evidence, weights: dict[str, bytes], max_escape: float | None, passes: Passes
) -> Memory:
    """Return a memory of the evidence that fits in _BYTES. It leaves out the examples, which a recipe keeps apart."""
    images: list[Remembered] = []
    for samples, held in (evidence.held, True), (evidence.samples, False):
        own = [sample for sample in samples if sample.path.parent != _EXAMPLES]
        share = _HELD_SHARE if held else 1
        chosen = _most_telling(own, round(share * _MOST_IMAGES), by_class=not held)
        size = sum(len(each.snapshot.jpeg) for each in images)
        for each in passes.run("Keeping a memory", partial(_remembered, recipe.features.block, held), chosen):
            if (size := size + len(each.snapshot.jpeg)) > share * _BYTES:
                break
            images.append(each)
    return Memory(
        images=tuple(images),
        boundaries=recipe.boundaries,
        good_only=evidence.good_only,
        class_counts=dict(evidence.class_counts),
        weights=weights,
        repainted=dict(evidence.repainted),
        max_escape=max_escape,
    )


def knows_only_good(recipe: Recipe) -> bool:
    """Tell whether a recipe was trained on good pieces alone. In one of Oksa 0.1, every node is then sound."""
    return recipe.memory.good_only if recipe.memory else not any(recipe.boundaries.recognition)


def remembered_samples(memory: Memory, names: Mapping[str, str]) -> tuple[list[Sample], list[Sample]]:
    """Return the samples to fit and those held aside. `names` gives each class's name now, or SOUND if it is gone."""
    fit: list[Sample] = []
    held: list[Sample] = []
    for index, each in enumerate(memory.images):
        labels = [structs.replace(label, class_name=names[label.class_name]) for label in each.labels]
        labels = [label for label in labels if label.class_name != SOUND]
        flaw_class = names.get(each.flaw_class or "", SOUND)
        sample = SnapshotSample(
            _MEMORY / str(index),
            labels if labels or each.snapshot.complete else None,
            flawed=each.flawed,
            flaw_class=None if flaw_class == SOUND else flaw_class,
            complete=each.snapshot.complete or not labels,
            snapshot=each.snapshot,
        )
        (held if each.held else fit).append(sample)
    return fit, held


def example_samples(examples: Examples | None) -> tuple[list[Sample], frozenset[Path]]:
    """Return a sample for each picture of the examples, and the addresses of those with one that is not learned yet."""
    samples: list[Sample] = []
    fresh = set()
    for snapshot in examples.snapshots if examples else ():
        assert examples
        own = [each for each in examples.shown if each.image == snapshot.image]
        marked = labels_within((each.label for each in own), snapshot)
        labels = [label for label in marked if label.class_name != SOUND]
        samples.append(
            SnapshotSample(
                _EXAMPLES / f"{snapshot.image}-{snapshot.top}",
                labels if labels or snapshot.complete else None,
                complete=snapshot.complete or not labels,
                sound=tuple(label for label in marked if label.class_name == SOUND),
                snapshot=snapshot,
            )
        )
        if labels_within((each.label for each in own if not each.learned), snapshot):
            fresh.add(samples[-1].address)
    return samples, frozenset(fresh)


def _most_telling(samples: list[Sample], count: int, by_class: bool) -> list[Sample]:
    """Return samples in an order of which any beginning is a fair choice. Each class gets some of the first places."""
    order = [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]
    if not by_class:
        return order[:count]
    seen = Counter[str]()

    def rank(sample: Sample) -> float:
        kinds = {label.class_name for label in sample.labels or []} or {
            f"{sample.flawed} {sample.good} {sample.flaw_class}"
        }
        seen.update(kinds)
        return min(seen[kind] for kind in kinds) * (1 if sample.defective or sample.good else 3)

    ranks = [rank(sample) for sample in order]
    by_rank = [order[index] for index in np.argsort(ranks, kind="stable")]
    mixed = [sample for pair in zip(by_rank, order, strict=True) for sample in pair]
    return list({sample.address: sample for sample in mixed}.values())[:count]


def _remembered(block: int, held: bool, sample: Sample) -> Remembered:
    """Of a long image, the window around its middle defect is kept."""
    labels = sample.labels or []
    if isinstance(sample, SnapshotSample) and sample.snapshot:
        snapshot, whole = structs.replace(sample.snapshot, top=0), True
    else:
        (_, height), rows = sample.size(), window_rows(sample.size(), block)
        middle = labels[len(labels) // 2].bbox[1] if labels else height / 2
        top, whole = int(np.clip(middle - rows / 2, 0, height - rows)), rows == height
        snapshot = take_snapshot(sample.read(), sample.address.name, block, range(top, top + rows), _QUALITY)
    return Remembered(
        snapshot=structs.replace(snapshot, complete=sample.fully_labelled),
        labels=tuple(labels_within(labels, snapshot)),
        flawed=sample.flawed and whole,
        flaw_class=sample.flaw_class if whole else None,
        held=held,
    )
