"""Completes a plan's evidence with what an earlier recipe remembers, and with proposals where labels are missing."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from msgspec import structs

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.result import SOUND, UNKNOWN
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation import match, score
from oksa_tools.training.answers import AnswerModel
from oksa_tools.training.evidence import Evidence, Start
from oksa_tools.training.memory import knows_only_good, remembered_samples
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes
from oksa_tools.training.proposals import NAMELESS, Viewer, as_painted, propose, repainted_nodes, todays_names
from oksa_tools.training.repainted import corrections_of, is_its_folder, with_changes
from oksa_tools.training.snapshots import SnapshotSample, image_hash

_MOST_ESCAPES, _MOST_FALSE_ALARMS = 40, 50  # percent, for what is unusual to count as a guess of what is labelled


def without_doubtful(dataset: Dataset, options: TrainingOptions, passes: Passes) -> tuple[Dataset, list[str]]:
    """Return the images to train on, and a note of any that are left out.

    A recipe of good pieces would learn every unlabelled image as good. So it learns on only from those that it passes.
    """
    if not (options.start and knows_only_good(options.start)) or options.good_only:
        return dataset, []
    unlabelled = [each for each in dataset.samples if not (each.good or each.defective)]
    found = propose(options.start, unlabelled, [], passes)
    if not (doubtful := {each.address for each in unlabelled if found.get(each.address) != []}):
        return dataset, []
    note = (
        f"{len(doubtful)} unlabelled images were left out, as the recipe knows only good pieces and does not pass "
        "them; if they are good, say so with --good or a folder named good"
    )
    return replace(dataset, samples=[each for each in dataset.samples if each.address not in doubtful]), [note]


def with_start(evidence: Evidence, recipe: Recipe, dataset: Dataset, passes: Passes) -> Evidence:
    """Return the evidence together with all that a recipe has learned.

    The painting is later than the labels of the images that the recipe was trained on, so it holds over those.
    """
    own, own_held = evidence.samples, evidence.held
    if recipe.memory is None:
        fit, held, start = _from_its_folder(recipe, dataset), [], Start(recipe.features, {}, [], frozenset())
        named = {label.class_name for each in fit or dataset.samples for label in each.labels or []}
        painted = _nodes_of_other_classes(recipe, named) if named else set()
    else:
        as_stored = {name: name for name in recipe.memory.boundaries.class_names}
        names = todays_names(recipe, passes, remembered_samples(recipe.memory, as_stored)[0])
        fit, held = (_not_among(each, dataset.samples) for each in remembered_samples(recipe.memory, names))
        painted = repainted_nodes(recipe) | _nodes_of_other_classes(recipe, set(names.values()))
        features = recipe.features
        classes = [names.get(name, name) for name in features.classes] if isinstance(features, LearnedSettings) else []
        counts = {names.get(name, name): count for name, count in recipe.memory.class_counts.items()}
        learned, merged = frozenset(sample.address for sample in fit), len(set(names.values())) < len(names)
        start = Start(features, recipe.memory.weights, classes, learned, counts, bool(painted) or merged)
    fit, held = (as_painted(recipe, painted, each, passes) for each in (fit, held))
    repainted = corrections_of(recipe)
    if is_its_folder(recipe, dataset):
        images = [each for each in (*own, *own_held) if not isinstance(each, SnapshotSample)]
        changed = {each.address: each for each in as_painted(recipe, painted, images, passes)}
        repainted = with_changes(repainted, recipe, images, changed)
        own, own_held = ([changed.get(each.address, each) for each in samples] for samples in (own, own_held))
    return replace(evidence, samples=[*fit, *own], held=[*held, *own_held], start=start, repainted=repainted)


def with_proposals(evidence: Evidence, options: TrainingOptions, notes: list[str], passes: Passes) -> Evidence:
    """Return the evidence with the proposer's findings on its unlabelled samples, and on those held from a start."""
    recipe = options.proposer
    assert recipe
    samples = [each for each in evidence.samples if not each.fully_labelled and not evidence.good_only]
    samples += [each for each in evidence.held if isinstance(each, SnapshotSample)]
    viewer = _viewer(recipe, options.teacher, notes, passes) if samples else None
    return replace(evidence, proposals=propose(recipe, samples, evidence.samples, passes, viewer))


def _viewer(recipe: Recipe, name: str | None, notes: list[str], passes: Passes) -> Viewer | None:
    """A teacher is worth its time where there are enough answers to move the border of sound."""
    if not (recipe.examples and find_spec("torch") and AnswerModel(recipe.examples).knows_sound):
        return None
    from oksa_tools.training.learned.teacher import find_teacher  # which imports PyTorch
    from oksa_tools.training.learned.views import view_all

    teacher = find_teacher(name, "spreading the answers", notes, passes)
    return teacher and partial(view_all, teacher, recipe.examples, passes)


def with_unusual(evidence: Evidence, unusual: Recipe, passes: Passes) -> Evidence:
    """Return the evidence with the findings of a recipe that knows no labels, if the labels bear them out."""
    proposals = propose(unusual, evidence.samples, [], passes)
    if evidence.label_count:
        scores = score(
            match(each.labels or [], proposals.get(each.address, []), each.size())
            for each in evidence.samples
            if each.fully_labelled
        )
        # False alarms come in clusters, so a few images can show far too many. This allows two standard errors.
        false_alarm = scores.false_alarm - 100 / max(scores.detections, 1) ** 0.5
        if not scores.defects or scores.escape > _MOST_ESCAPES or false_alarm > _MOST_FALSE_ALARMS:
            return evidence
        proposals = {address: [_nameless(label) for label in labels] for address, labels in proposals.items()}
    unlabelled = {sample.address for sample in evidence.unlabelled}
    return replace(evidence, proposals={address: each for address, each in proposals.items() if address in unlabelled})


def _nameless(label: Label) -> Label:
    return label if label.class_name == UNKNOWN else structs.replace(label, class_name=NAMELESS)


def _nodes_of_other_classes(recipe: Recipe, trained: set[str]) -> set[int]:
    """Return the recognition nodes that must have been painted, even if the map as it was trained is not known."""
    names, unpainted = recipe.boundaries.class_names, {SOUND, UNNAMED, *trained}
    return {node for node, number in enumerate(recipe.boundaries.recognition) if names[number] not in unpainted}


def _from_its_folder(recipe: Recipe, dataset: Dataset) -> list[Sample]:
    """A recipe of Oksa 0.1 has no memory, so the images that it was trained on must be at hand."""
    folder = Path(recipe.trained_on)
    if is_its_folder(recipe, dataset):
        return []
    if not recipe.trained_on or not folder.exists():
        raise OksaError(
            f"the recipe is from Oksa 0.1 and remembers no images, and those it was trained on are not at "
            f"'{recipe.trained_on}'; put them back, or train on many images with --labels-from instead"
        )
    known, trained_on = recipe.boundaries.class_names, load_dataset(folder, True, recipe.bit_depth, "training")
    samples = trained_on.good_pieces() if knows_only_good(recipe) else trained_on.samples
    return [
        each if all(label.class_name in known for label in each.labels or []) else each.without_labels()
        for each in samples
    ]


def _not_among(remembered: list[Sample], samples: list[Sample]) -> list[Sample]:
    """Leave out the remembered images that are at hand with labels of their own, or that had none."""
    by_name = {sample.address.name: sample for sample in samples}

    def is_replaced(old: Sample) -> bool:
        assert isinstance(old, SnapshotSample) and old.snapshot
        new = by_name.get(old.snapshot.name)
        says_as_much = new is not None and (new.fully_labelled or not (old.defective or old.good))
        return says_as_much and new is not None and image_hash(new.read()) == old.snapshot.image

    return [each for each in remembered if not is_replaced(each)]
