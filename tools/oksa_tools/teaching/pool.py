"""The candidates of many images, which look-alikes and questions are drawn from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.pipeline.example_nodes import ExampleNodes
from oksa_fastpath.recipe.labels import Label
from oksa_fastpath.recipe.teaching import LOOK_SIZE
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training.answers import look_distances
from oksa_tools.training.examples import KnownLooks, same_things
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.proposals import Sighting, find_sightings
from oksa_tools.training.snapshots import image_hash

MAX_IMAGES, MAX_CANDIDATES = 5000, 50_000  # past these, an even sample is taken
_FAINT = 0.15  # the suspicion of detection nodes whose candidates are taken in too, though the recipe passes them over


class PoolImage(NamedTuple):
    """An image from a folder or from the line."""

    name: str
    read: Callable[[], np.ndarray]
    labels: list[Label] | None = None  # all of its defects, if someone has labelled it

    @classmethod
    def of(cls, sample: Sample) -> "PoolImage":
        """Return a data set's image."""
        return cls(sample.address.name, sample.read, sample.labels if sample.fully_labelled else None)


class CandidatePool:
    """All that a recipe's maps find on some images. It holds while only the painting and the examples change.

    A candidate is known by its index. Images that cannot be read or inspected are passed over.
    """

    def __init__(self, recipe: Recipe, images: Sequence[PoolImage], progress: Progress = silent) -> None:
        self.images, self.maps = spread_over(images, MAX_IMAGES), (recipe.detection.hash, recipe.recognition.hash)
        faint = np.frombuffer(zones_at(recipe.detection.suspicion, _FAINT), np.uint8)
        zones = np.frombuffer(recipe.boundaries.detection, np.uint8)
        if isinstance(recipe.features, LearnedSettings):  # Elsewhere more suspect nodes would change the outlines.
            zones = np.maximum(zones, faint)
        looking = recipe.replace(
            boundaries=structs.replace(recipe.boundaries, detection=zones.tobytes()), examples=None
        )
        seen = list(Passes(progress).run("Finding candidates", partial(_look_at, Inspector(looking)), self.images))
        self.hashes = [own for own, _ in seen]  # of each image's pixels
        found = spread_over([(index, each) for index, (_, own) in enumerate(seen) for each in own], MAX_CANDIDATES)
        self.image_of = np.array([index for index, _ in found], int)
        self.sightings: list[Sighting] = [each for _, each in found]
        self.looks = np.array([each.look for each in self.sightings], np.float32).reshape(-1, LOOK_SIZE)
        self.confidences = np.array([each.confidence for each in self.sightings])
        self.known = KnownLooks(self.looks, np.array([self._labelled_as(index) for index in range(len(found))], str))
        self._by_hash: dict[str, list[int]] = {}
        for index, image in enumerate(self.image_of.tolist()):
            self._by_hash.setdefault(self.hashes[image], []).append(index)

    def holds_for(self, recipe: Recipe) -> bool:
        """Tell whether a recipe has the maps that the pool was made with."""
        return self.maps == (recipe.detection.hash, recipe.recognition.hash)

    @property
    def look_scale(self) -> np.ndarray:
        """One over each look feature's spread, float32 [LOOK_SIZE]. With few candidates it leans to a usual one."""
        variances = self.looks.var(axis=0) if len(self.looks) else 0
        return np.asarray(
            ((len(self.looks) * variances + 20 * 0.2**2) / (len(self.looks) + 20) + 1e-4) ** -0.5 * np.ones(LOOK_SIZE),
            np.float32,
        )

    def classes(self, recipe: Recipe) -> np.ndarray:
        """Return what each candidate is under a recipe's painting and examples, as str [candidates]."""
        names = recipe.boundaries.class_names
        painted = [names[number] for number in recipe.boundaries.recognition]
        classes = [
            UNKNOWN if each.label.class_name == UNKNOWN or each.node < 0 else painted[each.node]
            for each in self.sightings
        ]
        if recipe.examples:
            classes = list(map(ExampleNodes(recipe.examples).class_of, self.looks, self.confidences.tolist(), classes))
        return np.array(classes, str)

    def answered(self, recipe: Recipe) -> np.ndarray:
        """Return bool [candidates]: those that are examples already, or lie on an image that is marked as complete."""
        answered = np.zeros(len(self.sightings), bool)
        for example in recipe.examples.shown if recipe.examples else ():
            own = self._by_hash.get(example.image, [])
            answered[
                [own[k] for k in same_things([self.sightings[index].label.bbox for index in own], example.label)]
            ] = True
        for snapshot in recipe.examples.snapshots if recipe.examples else ():
            answered[self._by_hash.get(snapshot.image, [])] |= snapshot.complete
        return answered

    def look_alikes(self, recipe: Recipe, look: bytes, count: int) -> list[int]:
        """Return the candidates most like an example's `look`, the likest first, but for those that are answered."""
        scale = np.frombuffer(recipe.examples.look_scale, np.float32) if recipe.examples else self.look_scale
        distances = look_distances(np.frombuffer(look, np.float32)[None] * scale, self.looks * scale)[0]
        open_ones = np.flatnonzero(~self.answered(recipe))
        return [int(index) for index in open_ones[np.argsort(distances[open_ones], kind="stable")[:count]]]

    def _labelled_as(self, index: int) -> str:
        if (labels := self.images[self.image_of[index]].labels) is None:
            return ""
        there = same_things([label.bbox for label in labels], self.sightings[index].label)
        return labels[there[0]].class_name if there else SOUND


def _look_at(inspector: Inspector, image: PoolImage) -> tuple[str, list[Sighting]]:
    try:
        pixels = image.read()
        return image_hash(pixels), find_sightings(inspector, pixels) or []
    except OksaError:
        return "", []
