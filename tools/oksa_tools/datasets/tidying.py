"""Tidies the labels of a whole data set: one spelling for each class, and no debris."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high

from msgspec import structs

from oksa_fastpath.recipe.labels import Label
from oksa_tools.datasets.dataset import Sample
from oksa_tools.datasets.names import folded
from oksa_tools.datasets.notes import Notes

# A label is debris, as a stray click or a speck in a traced mask leaves, when its longer side is below all three.
DEBRIS_PX = 12
DEBRIS_OF_IMAGE_WIDTH = 0.0043
DEBRIS_OF_USUAL_LABEL = 0.2


def in_one_spelling(samples: Sequence[Sample], notes: Notes) -> list[Sample]:
    """Return the samples with classes that differ only in letter case merged, under the commonest spelling."""
    counts = Counter(label.class_name for sample in samples for label in sample.labels or [])
    usual = {folded(name): name for name, _ in reversed(counts.most_common())}
    renamed = {name: usual[folded(name)] for name in counts if usual[folded(name)] != name}
    for name, right in renamed.items():
        notes.say(f"took the class {name} for {right}")

    def respelled(labels: list[Label]) -> list[Label]:
        return [structs.replace(label, class_name=renamed.get(label.class_name, label.class_name)) for label in labels]

    return [replace(each, labels=respelled(each.labels)) if renamed and each.labels else each for each in samples]


def without_debris(samples: Sequence[Sample], notes: Notes) -> list[Sample]:
    """Return the samples without debris. One that had nothing else is not labelled, as it may not be good."""
    sizes = defaultdict(list)
    for sample in samples:
        for label in sample.labels or []:
            sizes[label.class_name].append(max(label.bbox[2:]))
    limits = {name: min(DEBRIS_PX, DEBRIS_OF_USUAL_LABEL * median_high(each)) for name, each in sizes.items()}

    def is_debris(label: Label, sample: Sample) -> bool:
        size = max(label.bbox[2:])
        return size < limits[label.class_name] and size < DEBRIS_OF_IMAGE_WIDTH * sample.size()[0]

    def cleaned(sample: Sample) -> Sample:
        kept = [label for label in sample.labels or [] if not is_debris(label, sample)]
        if not (dropped := len(sample.labels or []) - len(kept)):
            return sample
        notes.count("left out # label[|s] of a few pixels as debris", *[f"one on {sample.address}"] * dropped)
        return replace(sample, labels=kept or None)

    return [cleaned(sample) for sample in samples]
