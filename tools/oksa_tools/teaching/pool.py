"""The candidates of many images, which look-alikes and questions are drawn from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from oksa_daemon.parts.renames import painted_renames
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.pipeline.example_nodes import ExampleNodes
from oksa_fastpath.recipe.labels import Box, Label
from oksa_fastpath.recipe.teaching import LOOK_SIZE
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training.answers import look_distances
from oksa_tools.training.examples import KnownLooks, labelled_as, same_things
from oksa_tools.training.memory import remembered_samples
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.proposals import Sighting, find_sightings
from oksa_tools.training.settling import on_new_maps
from oksa_tools.training.snapshots import image_hash

MAX_IMAGES, MAX_CANDIDATES = 5000, 50_000  # past these, an even sample is taken
_FAINT = 0.15  # the suspicion of detection nodes whose candidates are taken in too, though the recipe passes them over

Place = tuple[str, Box]  # an image's hash, and a box on it
_Seen = tuple[str, tuple[int, int], list[Sighting]]  # an image's hash, its width and height, and what was found on it


class PoolImage(NamedTuple):
    """An image from a folder or from the line."""

    name: str
    read: Callable[[], np.ndarray]
    labels: list[Label] | None = None  # all of its defects, if someone has labelled it
    key: str = ""  # what its owner knows it by. A later pool need not look at it again.

    @classmethod
    def of(cls, sample: Sample) -> "PoolImage":
        """Return a data set's image."""
        return cls(sample.address.name, sample.read, sample.labels if sample.fully_labelled else None)


class CandidatePool:
    """All that a recipe's maps find on some images. It holds while only the painting and the examples change.

    A candidate is known by its index. Images that cannot be read or inspected are passed over.
    """

    def __init__(
        self,
        recipe: Recipe,
        images: Sequence[PoolImage],
        progress: Progress = silent,
        earlier: "CandidatePool | None" = None,
    ) -> None:
        self.images, self.maps = spread_over(images, MAX_IMAGES), (recipe.detection.hash, recipe.recognition.hash)
        self.zones = searched_zones(recipe)
        looking = Inspector(
            recipe.replace(boundaries=structs.replace(recipe.boundaries, detection=self.zones), examples=None)
        )
        reused = earlier._seen if earlier and (earlier.maps, earlier.zones) == (self.maps, self.zones) else {}
        every = [*self.images, *_remembered(recipe)]
        searched = list(Passes(progress).run("Finding candidates", partial(_look_at, looking, reused), every))
        self._seen: dict[str, _Seen] = {
            image.key: each for image, each in zip(every, searched, strict=True) if image.key
        }
        seen = searched[: len(self.images)]
        self.hashes = [own for own, _, _ in seen]  # of each image's pixels
        self.image_by_hash = dict(zip(self.hashes, self.images, strict=True))
        self.sizes = [size for _, size, _ in seen]
        distinct = sorted({own: index for index, own in enumerate(self.hashes)}.values())  # of copies, the last
        found = spread_over([(index, each) for index in distinct for each in seen[index][2]], MAX_CANDIDATES)
        self.image_of = np.array([index for index, _ in found], int)
        self.sightings: list[Sighting] = [each for _, each in found]
        self.looks = np.array([each.look for each in self.sightings], np.float32).reshape(-1, LOOK_SIZE)
        self.confidences = np.array([each.confidence for each in self.sightings])
        self.labelled_as = np.array([labelled_as(each.label, every[index].labels) for index, each in found], str)
        # What the recipe has learned keeps an example's node from undoing that, even where no open image has labels.
        learned = [(each, every[index].labels) for index in range(len(seen), len(every)) for each in searched[index][2]]
        self.known = KnownLooks(
            np.vstack([self.looks, *(each.look for each, _ in learned)]),
            np.array([*self.labelled_as, *(labelled_as(each.label, labels) for each, labels in learned)], str),
        )
        self._nodes = np.array([-1 if each.by_map == UNKNOWN else each.node for each in self.sightings], int)
        self._by_hash: dict[str, list[int]] = {}
        for index, image in enumerate(self.image_of.tolist()):
            self._by_hash.setdefault(self.hashes[image], []).append(index)

    def place_examples(self, recipe: Recipe, progress: Progress = silent) -> Recipe:
        """Return the recipe with its examples acting on its maps, which may be newer than the pool's."""
        return on_new_maps(recipe, self.known, {key: each.read for key, each in self.image_by_hash.items()}, progress)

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

    def classes(self, recipe: Recipe, among: Sequence[int] | None = None) -> np.ndarray:
        """Return what each candidate, or each `among` some, is under a recipe's painting and examples, as str."""
        names, chosen = recipe.boundaries.class_names, slice(None) if among is None else list(among)
        painted = np.array([*(names[number] for number in recipe.boundaries.recognition), UNKNOWN])
        classes = painted[self._nodes[chosen]].tolist()
        if recipe.examples:
            nodes = ExampleNodes(recipe.examples)
            classes = list(map(nodes.class_of, self.looks[chosen], self.confidences[chosen].tolist(), classes))
        return np.array(classes, str)

    def answered(self, recipe: Recipe) -> np.ndarray:
        """Return bool [candidates]: those that are examples already, or lie on an image that is marked as complete."""
        answered = self.at(
            [(each.image, each.label.bbox) for each in (recipe.examples.shown if recipe.examples else ())]
        )
        for snapshot in recipe.examples.snapshots if recipe.examples else ():
            answered[self._by_hash.get(snapshot.image, [])] |= snapshot.complete
        return answered

    def place(self, candidate: int) -> Place:
        """Return where a candidate is, which means the same in every pool."""
        return self.hashes[self.image_of[candidate]], self.sightings[candidate].label.bbox

    def at(self, places: Collection[Place]) -> np.ndarray:
        """Return bool [candidates]: those that are the things in these places."""
        there = np.zeros(len(self.sightings), bool)
        for image, box in places:
            own = self._by_hash.get(image, [])
            there[
                [own[k] for k in same_things([self.sightings[index].label.bbox for index in own], Label("", box))]
            ] = True
        return there

    def look_alikes(self, recipe: Recipe, look: bytes, count: int, passed: Collection[Place] = ()) -> list[int]:
        """Return the candidates most like an example's `look`, the likest first, but for those answered or `passed`."""
        scale = np.frombuffer(recipe.examples.look_scale, np.float32) if recipe.examples else self.look_scale
        distances = look_distances(np.frombuffer(look, np.float32)[None] * scale, self.looks * scale)[0]
        open_ones, alike = ~(self.answered(recipe) | self.at(passed)), list[int]()
        while len(alike) < count and open_ones.any():
            alike.append(int(np.where(open_ones, distances, np.inf).argmin()))
            open_ones &= ~self.at([self.place(alike[-1])])  # The maps and the checks may both have found it.
        return alike


def _remembered(recipe: Recipe) -> list[PoolImage]:
    """Return the images in a recipe's memory that it has learned with all of their labels."""
    if (memory := recipe.memory) is None:
        return []
    names = {name: name for name in memory.boundaries.class_names}
    samples, _ = remembered_samples(memory, names | dict(painted_renames(memory.boundaries, recipe.boundaries)))
    return [PoolImage.of(each)._replace(key=str(each.path)) for each in samples if each.fully_labelled]


def searched_zones(recipe: Recipe) -> bytes:
    """Return the zones of the detection nodes with which a pool looks for candidates."""
    if not isinstance(recipe.features, LearnedSettings):  # More suspect nodes would change the outlines.
        return recipe.boundaries.detection
    return bytes(map(max, recipe.boundaries.detection, zones_at(recipe.detection.suspicion, _FAINT)))


def _look_at(inspector: Inspector, reused: Mapping[str, _Seen], image: PoolImage) -> _Seen:
    if image.key in reused:
        return reused[image.key]
    try:
        pixels = image.read()
        return image_hash(pixels), (pixels.shape[1], len(pixels)), find_sightings(inspector, pixels) or []
    except OksaError:
        return "", (0, 0), []
