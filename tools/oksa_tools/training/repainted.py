"""Painting corrects the labels of a recipe's own folder, but not their files. So the recipe remembers the corrections.

Without them, each training on that folder after the first would learn the old labels again.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from oksa_daemon.parts.renames import painted_renames
from oksa_fastpath import Recipe
from oksa_fastpath.recipe.teaching import Repainted
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.training.proposals import overlaps


def is_its_folder(recipe: Recipe, dataset: Dataset) -> bool:
    """Tell whether a data set is the one that a recipe was trained on."""
    return dataset.source is not None and dataset.source.resolve() == Path(recipe.trained_on)


def corrections_of(recipe: Recipe) -> dict[str, Repainted]:
    """Return the corrections that a recipe remembers, with today's names for the classes that they add."""
    if not (memory := recipe.memory):
        return {}
    names = {name: name for name in recipe.boundaries.class_names}
    names |= painted_renames(memory.boundaries, recipe.boundaries)

    def renamed(each: Repainted) -> Repainted:
        kept = [label for label in each.added if label.class_name in names]
        return structs.replace(
            each, added=tuple(structs.replace(one, class_name=names[one.class_name]) for one in kept)
        )

    return {key: renamed(each) for key, each in memory.repainted.items()}


def as_repainted(dataset: Dataset, recipe: Recipe | None) -> Dataset:
    """Return the data set with a recipe's corrections. A label that has changed in its file since holds over them."""
    if not (recipe and is_its_folder(recipe, dataset) and (corrections := corrections_of(recipe))):
        return dataset

    def corrected(sample: Sample) -> Sample:
        if not (sample.fully_labelled and (own := corrections.get(_key(sample, recipe)))):
            return sample
        labels = [label for label in sample.labels or [] if label not in own.removed]
        return replace(sample, labels=labels + [label for label in own.added if not overlaps(label, labels)])

    return replace(dataset, samples=list(map(corrected, dataset.samples)))


def with_changes(
    known: Mapping[str, Repainted], recipe: Recipe, before: list[Sample], after: Mapping[Path, Sample]
) -> dict[str, Repainted]:
    """Return a recipe's `known` corrections, together with what its latest painting has made of these samples."""
    corrections = dict(known)
    for sample in before:
        was, now, key = sample.labels or [], after[sample.address].labels or [], _key(sample, recipe)
        if was != now:
            earlier = corrections.get(key, Repainted(removed=(), added=()))
            corrections[key] = Repainted(
                removed=(*earlier.removed, *(each for each in was if each not in now and each not in earlier.added)),
                added=tuple(each for each in now if each not in was or each in earlier.added),
            )
    return corrections


def _key(sample: Sample, recipe: Recipe) -> str:
    return os.path.relpath(sample.address.resolve(), recipe.trained_on).encode(errors="replace").decode()
