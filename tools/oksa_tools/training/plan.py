"""What a training will do with which images. Whatever can be refused is refused here, before the long work."""

from dataclasses import dataclass, replace
from itertools import cycle

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, default_grading
from oksa_fastpath.recipe.boundaries import MAX_CLASSES, PALETTE, SurfaceClass
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.training.operating_point import hold_aside
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import spread_over
from oksa_tools.training.trainers import TRAINERS, Trainer
from oksa_tools.training.trainers.trainer import require_labels

UNNAMED = "defect"  # the one class there is without labels


@dataclass(frozen=True)
class Plan:
    """The settled options, the classes, and which images are fitted and which are held aside."""

    trainer: type[Trainer]
    options: TrainingOptions  # with the features and `good_only` settled
    labelled: bool
    classes: list[str]
    grading: Grading
    fit: list[Sample]
    held: list[Sample]
    notes: list[str]

    @property
    def validation(self) -> list[Sample]:
        """The samples that set the operating point."""
        return self.held or spread_over(self.fit, 400)

    @property
    def surface_classes(self) -> tuple[SurfaceClass, ...]:
        """The classes with their colours, SOUND first."""
        colours = dict(zip(self.classes, cycle(PALETTE[1:]))) | {SOUND: PALETTE[0]}
        colours |= {each.name: each.colour for each in self.options.inherited_classes}
        return tuple(SurfaceClass(name, colours[name]) for name in (SOUND, *self.classes))


def make_plan(dataset: Dataset, options: TrainingOptions) -> Plan:
    """Settle what the options leave open, or raise OksaError."""
    by_verdicts = all(each.good or each.flawed for each in dataset.samples) and any(
        each.good for each in dataset.samples
    )
    good_only = options.good_only or by_verdicts
    labelled = dataset.labelled and not good_only
    features = options.features or ("learned" if labelled else "context")
    options = replace(options, features=features, good_only=good_only)
    _check_options(options, labelled)
    TRAINERS[features].check(options, labelled)
    samples, notes = _usable(dataset, labelled, good_only)
    classes = _classes(dataset, options) if labelled else [UNNAMED]
    grading = default_grading(classes)
    if options.rules:
        grading = grading.with_rules(options.rules)
    grading.check_classes(classes)
    fit, held = hold_aside(samples) if labelled or good_only else (samples, [])
    return Plan(TRAINERS[features], options, labelled, classes, grading, fit, held, notes)


def _usable(dataset: Dataset, labelled: bool, good_only: bool) -> tuple[list[Sample], list[str]]:
    samples = dataset.samples
    if good_only:
        usable, reason = dataset.good_pieces(), "have defects, or were not sorted among the good"
    else:
        usable = [sample for sample in samples if sample.fully_labelled or not labelled]
        reason = "are not labelled in full, nor as good"
    if not usable:
        raise OksaError("there is no image to train on" + (f": all {len(samples)} {reason}" if samples else ""))
    left_out = len(samples) - len(usable)
    return usable, [f"{left_out} images were left out, as they {reason}"] if left_out else []


def _classes(dataset: Dataset, options: TrainingOptions) -> list[str]:
    named = {label.class_name for sample in dataset.samples for label in sample.labels or []}
    named.update(each.name for each in options.inherited_classes)
    for kept in {SOUND, UNKNOWN} & named:
        raise OksaError(f"the labels have a class named '{kept}', a name that Oksa keeps for itself; rename it")
    if len(named) >= MAX_CLASSES or not all(0 < len(name) <= 64 for name in named):
        raise OksaError(f"a recipe has at most {MAX_CLASSES - 1} classes, with names of 1 to 64 characters")
    return [name for name in dataset.classes if name in named]


def _check_options(options: TrainingOptions, labelled: bool) -> None:
    if options.select:
        require_labels("--select", labelled)
    if options.max_escape is not None:
        require_labels("--max-escape", labelled)
