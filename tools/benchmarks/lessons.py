"""The ways of teaching a recipe that the accuracy tables compare, each from a part of the real data."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.engineer import answer_questions
from benchmarks.stamps import STAMP, with_stamps
from oksa_fastpath import PixelSize, Recipe
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset
from oksa_tools.training import TrainingOptions, train
from oksa_tools.training.passes import spread_over

_LUMBER_PIXEL = PixelSize(0.28, 0.69)
_LABELLED_FRAMES, _ANSWERS, _EXAMPLES = 10, 200, 5
_VALIDATION_SHARE = 0.2


@dataclass
class Classroom:
    """The data of one material, and the recipes that have been trained on it, which are kept in `folder`."""

    material: str
    training: Dataset
    scoring: list[Sample]
    options: TrainingOptions
    folder: Path

    @classmethod
    def of(cls, shared: Path, material: str, validate: bool, options: TrainingOptions, folder: Path) -> "Classroom":
        """With `validate`, the first fifth of the training images is scored on, and the test images stay unseen."""
        training = load_dataset(shared / "data" / material / "train")
        cut = int(_VALIDATION_SHARE * len(training.samples)) if validate else 0
        scoring = training.samples[:cut] or load_dataset(shared / "data" / material / "test").samples
        options = replace(options, pixel_size=_LUMBER_PIXEL if material == "lumber" else None)
        folder = folder / f"{material}-{'validation' if validate else 'test'}-{options.effort:g}-{options.seed}"
        folder.mkdir(parents=True, exist_ok=True)
        return cls(material, replace(training, samples=training.samples[cut:]), scoring, options, folder)

    def recipe(self, name: str, samples: Callable[[], list[Sample]], start: Recipe | None = None) -> "Taught":
        """Return the recipe of this name. It is trained on the samples, unless the folder has it."""
        path, seconds = self.folder / f"{name}.oksa", None
        if not path.exists():
            dataset, began = replace(self.training, samples=samples()), time.perf_counter()
            train(dataset, replace(self.options, start=start)).save(path)
            seconds = time.perf_counter() - began
        return Taught(Recipe.load(path), seconds, self.scoring)


@dataclass(frozen=True)
class Taught:
    """A lesson's recipe, and what to score it on."""

    recipe: Recipe
    seconds: float | None  # of its last training; None if it was kept from an earlier run
    scoring: list[Sample]
    before: Recipe | None = None  # the recipe to which a class was added
    added: str | None = None  # that class


def _all_labels(room: Classroom) -> Taught:
    return room.recipe("all", lambda: room.training.samples)


def _no_labels(room: Classroom) -> Taught:
    return room.recipe("none", lambda: room.training.without_labels().samples)


def _ten_frames(room: Classroom) -> Taught:
    """The seed shifts an even spread of ten."""
    samples = room.training.samples
    gap = len(samples) // _LABELLED_FRAMES
    shift = int(np.random.default_rng(room.options.seed).integers(gap))
    chosen = range(shift, gap * _LABELLED_FRAMES, gap)
    return room.recipe("ten", lambda: [one if n in chosen else one.without_labels() for n, one in enumerate(samples)])


def _answers(room: Classroom) -> Taught:
    answered = answer_questions(_no_labels(room).recipe, room.training, _ANSWERS, room.options.seed)
    return room.recipe("answers", lambda: room.training.without_labels().samples, answered)


def _good_alone(room: Classroom) -> Taught:
    return room.recipe("good", room.training.good_pieces)


def _verdicts(room: Classroom) -> Taught:
    samples = [each if each.good else replace(each, labels=None, flawed=True) for each in room.training.samples]
    return room.recipe("verdicts", lambda: samples)


def _resin(room: Classroom) -> Taught:
    """Every frame with resin is left out of the first training."""
    samples = room.training.samples
    before = room.recipe("no-resin", lambda: [each for each in samples if not _labels_of("resin", each)]).recipe
    showing = [each for each in samples if _labels_of("resin", each)]
    chosen = [showing[n] for n in np.random.default_rng(room.options.seed).permutation(len(showing))[:_EXAMPLES]]
    return _with_class(room, before, "resin", chosen)


def _stamp(room: Classroom) -> Taught:
    """A faint ink stamp is drawn on five training frames, and on every third that is scored."""
    chosen = with_stamps(spread_over(room.training.samples, _EXAMPLES), room.folder / "shown", room.options.seed)
    stamped = with_stamps(room.scoring[::3], room.folder / "stamped", room.options.seed + 1000)
    scoring = [stamped[n // 3] if n % 3 == 0 else each for n, each in enumerate(room.scoring)]
    return replace(_with_class(room, _all_labels(room).recipe, STAMP, chosen), scoring=scoring)


def _with_class(room: Classroom, before: Recipe, name: str, chosen: list[Sample]) -> Taught:
    """One defect of the class is marked on each chosen image, and nothing else."""
    examples = [replace(each, labels=_labels_of(name, each)[:1], complete=False) for each in chosen]
    return replace(room.recipe(name, lambda: examples, before), before=before, added=name)


def _labels_of(name: str, sample: Sample) -> list[Label]:
    return [label for label in sample.labels or [] if label.class_name == name]


# The material and the teaching, by the lesson's name.
LESSONS: dict[str, tuple[str, Callable[[Classroom], Taught]]] = {
    "lumber": ("lumber", _all_labels),
    "ten-frames": ("lumber", _ten_frames),
    "no-labels": ("lumber", _no_labels),
    "answers": ("lumber", _answers),
    "resin": ("lumber", _resin),
    "stamp": ("lumber", _stamp),
    "tiles": ("tiles", _all_labels),
    "good-tiles": ("tiles", _good_alone),
    "sorted-tiles": ("tiles", _verdicts),
    "steel": ("steel", _all_labels),
}
