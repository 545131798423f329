"""A data set's labels, as the examples on its images correct them."""

from dataclasses import replace

from msgspec import structs

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.teaching import Examples
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.training.examples import is_same_thing
from oksa_tools.training.snapshots import image_hash


def corrected_by(examples: Examples | None, dataset: Dataset) -> Dataset:
    """Return the data set without the contradictions between its labels and the examples, which are the later word."""
    if examples is None:
        return dataset
    names = {each.name for each in examples.snapshots}

    def corrected(sample: Sample) -> Sample:
        # The name spares reading every image. The hash decides.
        return sample if sample.labels is None or sample.address.name not in names else _corrected(examples, sample)

    return replace(dataset, samples=list(map(corrected, dataset.samples)))


def _corrected(examples: Examples, sample: Sample) -> Sample:
    try:
        image = image_hash(sample.read())
    except OksaError:
        return sample
    shown = [each.label for each in examples.shown if each.image == image]
    complete = any(each.complete for each in examples.snapshots if each.image == image)
    labels = []
    for label in sample.labels or []:
        if example := next((each for each in shown if is_same_thing(each, label)), None):
            labels.append(structs.replace(label, class_name=example.class_name))
        elif not complete:
            labels.append(label)
    labels += [each for each in shown if not any(is_same_thing(each, label) for label in sample.labels or [])]
    labels = [label for label in labels if label.class_name != SOUND]
    if not (labels or complete or sample.complete):
        return replace(sample, labels=None, complete=True)
    return replace(sample, labels=labels, complete=complete or sample.complete)
