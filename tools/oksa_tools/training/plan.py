"""What a training will do with which images. Whatever can be refused is refused here, before the long work."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import chain, cycle

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, default_grading
from oksa_fastpath.recipe.boundaries import MAX_CLASSES, PALETTE, SurfaceClass
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.training.corrections import corrected_by
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.memory import example_samples, knows_only_good
from oksa_tools.training.operating_point import hold_aside
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.trainers import TRAINERS, Trainer

_WORTH_HOLDING = 400  # labels, below which a folder that is mostly unlabelled trains on all of them


@dataclass(frozen=True)
class Plan:
    """The settled options, and the evidence as far as the data set and the examples give it."""

    trainer: type[Trainer]
    options: TrainingOptions  # with the features and the pixel size settled
    evidence: Evidence
    grading: Grading
    notes: list[str]

    @property
    def surface_classes(self) -> tuple[SurfaceClass, ...]:
        """The classes with their colours, SOUND first. Those of an earlier recipe keep theirs."""
        earlier = self.options.inherits
        colours = {SOUND: PALETTE[0]} | {
            each.name: each.colour for each in (earlier.boundaries.classes if earlier else ())
        }
        spare = chain((colour for colour in PALETTE if colour not in colours.values()), cycle(PALETTE[1:]))
        return tuple(SurfaceClass(name, colours.get(name) or next(spare)) for name in (SOUND, *self.evidence.classes))


def make_plan(dataset: Dataset, options: TrainingOptions) -> Plan:
    """Settle what the options leave open, or raise OksaError."""
    earlier, start = options.inherits, options.start
    notes: list[str] = []
    examples = earlier.examples if earlier else None
    (shown, fresh), dataset = example_samples(examples), corrected_by(examples, dataset)
    samples, good_only = dataset.samples, options.good_only or all(sample.good for sample in dataset.samples)
    if start:
        _check_scale(start, options)
        good_only = knows_only_good(start)
    labelled = not good_only and any(sample.labels for sample in (*samples, *shown))
    features = _features(options, labelled or bool(options.labels_from), notes)
    trainer = TRAINERS[features]
    if not (trainer.learns_from_little or labelled or options.proposer) and _sorted_by_verdicts(samples):
        good_only = True
    if options.good_only or (good_only and not start):
        samples = _only(dataset.good_pieces(), samples, "have defects, or were not sorted among the good", notes)
        samples = [replace(each, labels=[], complete=True) for each in samples] if start else samples
    elif labelled and not (trainer.learns_from_little or options.proposer):
        whole = [sample for sample in samples if sample.fully_labelled]
        samples = _only(whole, samples, "are not labelled in full, nor as good", notes)
    elif not samples and not start:
        raise OksaError("there is no image to train on")
    trainer.check(options, labelled or bool(options.proposer))
    fit, held = _split(samples, good_only)
    classes = _classes(dataset, [*samples, *shown], earlier, labelled or (bool(options.proposer) and not good_only))
    evidence = Evidence([*fit, *shown], held, classes, good_only, shown=fresh)
    pixel_size = options.pixel_size or (earlier.pixel_size if earlier else None)
    options = replace(options, features=features, pixel_size=pixel_size)
    if options.max_escape is None and start and start.memory:
        options = replace(options, max_escape=start.memory.max_escape)
    return Plan(trainer, options, evidence, _grading(options, classes), notes)


def _check_scale(start: Recipe, options: TrainingOptions) -> None:
    """The remembered images, the networks and the norms keep the scale that they were learned at."""
    try:
        start.check_pixel_size(options.pixel_size)
    except OksaError as error:
        raise OksaError(f"{error} without --from") from error


def _features(options: TrainingOptions, labelled: bool, notes: list[str]) -> str:
    if options.features:
        return options.features
    if find_spec("torch") or (labelled and not options.start):
        return "learned"
    if options.start:
        return options.start.features.kind
    notes.append("trained context features; learned ones find more, and need the 'learn' extra")
    return "context"


def _sorted_by_verdicts(samples: list[Sample]) -> bool:
    return all(each.good or each.flawed for each in samples) and any(each.good for each in samples)


def _only(usable: list[Sample], samples: list[Sample], reason: str, notes: list[str]) -> list[Sample]:
    if not usable:
        raise OksaError("there is no image to train on" + (f": all {len(samples)} {reason}" if samples else ""))
    if len(usable) < len(samples):
        notes.append(f"{len(samples) - len(usable)} images were left out, as they {reason}")
    return usable


def _split(samples: list[Sample], good_only: bool) -> tuple[list[Sample], list[Sample]]:
    """Hold aside a part of each kind of sample that can be scored: labelled ones, or good and flawed ones."""
    whole, flawed = [each for each in samples if each.fully_labelled], [each for each in samples if each.flawed]
    few_labels = sum(len(each.labels or []) for each in whole) < _WORTH_HOLDING
    if good_only:
        held = hold_aside([each for each in samples if not each.defective])[1]
    elif few_labels and len(whole) + len(flawed) < len(samples) / 2:
        held = []
    else:
        held = hold_aside(whole)[1] + hold_aside(flawed)[1]
    aside = {sample.address for sample in held}
    return [sample for sample in samples if sample.address not in aside], held


def _classes(dataset: Dataset, samples: list[Sample], earlier: Recipe | None, labelled: bool) -> list[str]:
    """Return the classes in the order of their numbers. Those of an earlier recipe keep theirs."""
    named = {label.class_name for sample in samples for label in sample.labels or []}
    named |= {sample.flaw_class for sample in samples if sample.flaw_class}
    for kept in {SOUND, UNKNOWN} & named:
        raise OksaError(f"the labels have a class named '{kept}', a name that Oksa keeps for itself; rename it")
    classes = earlier.boundaries.class_names[1:] if earlier else []
    classes += [name for name in dict.fromkeys([*dataset.classes, *sorted(named)]) if name in named - set(classes)]
    unnamed = [sample for sample in samples if sample.flawed and not sample.flaw_class]
    if UNNAMED not in classes and not labelled and (unnamed or not any(sample.flaw_class for sample in samples)):
        classes.append(UNNAMED)
    if len(classes) >= MAX_CLASSES or not all(0 < len(name) <= 64 for name in classes):
        raise OksaError(f"a recipe has at most {MAX_CLASSES - 1} classes, with names of 1 to 64 characters")
    return classes


def _grading(options: TrainingOptions, classes: list[str]) -> Grading:
    """Return the rules that were given, else those of the earlier recipe, else the defaults."""
    grading = default_grading(classes)
    if earlier := options.inherits:
        untouched = earlier.grading.rules == default_grading(earlier.boundaries.class_names[1:]).rules
        grading = earlier.grading.with_rules(grading.rules) if untouched else earlier.grading
    if options.rules:
        grading = grading.with_rules(options.rules)
    grading.check_classes(classes)
    return grading
