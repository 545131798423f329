"""The steps of `oksa train`, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.recipe import CrackJoining
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Dataset
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.evaluation import Scores
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training import detection, gathering, operating_point, recognition
from oksa_tools.training.candidates import Candidates, OutlineFinder, collect_candidates
from oksa_tools.training.evidence import Evidence
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.memory import remember
from oksa_tools.training.norms import with_inherited_norms, with_norms
from oksa_tools.training.options import Progress, TrainingOptions, silent
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.plan import Plan, make_plan
from oksa_tools.training.proposals import propose
from oksa_tools.training.repainted import as_repainted
from oksa_tools.training.scene import Scene, study_scene
from oksa_tools.training.settling import with_learned_examples
from oksa_tools.training.trainers.trainer import BlockSpace, DetectionPoint, Trainer

_UNUSUAL_IMAGES = 500  # that say what is usual


@dataclass(frozen=True)
class Training:
    """A trained recipe, and what the user should know of it."""

    recipe: Recipe
    notes: list[str]
    expected: Scores | None = None  # against people's labels, on the images held aside
    held_aside: int = 0  # the number of those images


def train(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Recipe:
    """Return a recipe for the data set. The same images and seed give the same recipe."""
    return run_training(dataset, options, progress).recipe


def run_training(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Training:
    """The same as `train`, with notes and the error rates to expect."""
    options = options or TrainingOptions()
    passes = Passes(progress, options.cluster)
    dataset, notes = gathering.without_doubtful(as_repainted(dataset, options.start), options, passes)
    plan = make_plan(dataset, options)
    options, start = plan.options, plan.options.start
    notes += plan.notes
    evidence, scene = _gather(plan, dataset, notes, passes)
    trainer = plan.trainer(options, evidence, passes)
    recipe, shares = _fit(replace(plan, evidence=evidence), trainer, scene, passes)
    notes += trainer.notes
    recipe = recipe.replace(
        trained_on=start.trained_on if start else str(dataset.source.resolve()) if dataset.source else "",
        bit_depth=dataset.bit_depth or (start.bit_depth if start else None),
    )
    if start and start.norms:
        recipe = with_inherited_norms(recipe, start, [each for each in plan.evidence.samples if each.labels], passes)
    else:
        recipe = with_norms(recipe, evidence.samples, passes)
    expected = None
    if any(sample.labels for sample in trainer.validation):
        recipe, expected = operating_point.place_recognition(
            trainer.validation, recipe, shares, trainer.recognition_thresholds(), options.max_escape, passes
        )
    recipe = recipe.replace(memory=remember(recipe, evidence, trainer.weights, options.max_escape, passes))
    if options.inherits and options.inherits.examples:
        recipe = with_learned_examples(recipe, options.inherits.examples, [*evidence.samples, *evidence.held], passes)
    notes += _shortfalls(recipe, expected, dataset, options, passes)
    if evidence.proposals and evidence.label_count and not options.proposer:
        # The networks now propose better than the context features did, and gain from a round on their own proposals.
        second = run_training(dataset, replace(options, start=recipe), progress)
        return replace(second, notes=list(dict.fromkeys([*notes, *second.notes])))
    if expected and any(each.fully_labelled for each in plan.evidence.held):
        return Training(recipe, notes, expected, len(trainer.validation))
    return Training(recipe, notes)


def _gather(plan: Plan, dataset: Dataset, notes: list[str], passes: Passes) -> tuple[Evidence, Scene]:
    """Return the plan's evidence with what its start remembers and what a model proposes, and the images' scene."""
    options, start = plan.options, plan.options.start
    evidence = gathering.with_start(plan.evidence, start, dataset, passes) if start else plan.evidence
    scene = study_scene(evidence.samples, options.find_belt, passes)
    if start:
        scene = replace(scene, channels=start.channels, belt=start.belt, exposure=start.exposure)
    mostly_unlabelled = len(evidence.unlabelled) > len(evidence.samples) / 2
    if options.proposer:
        evidence = gathering.with_proposals(evidence, options, notes, passes)
    elif plan.trainer.learns_from_little and mostly_unlabelled and not evidence.good_only:
        evidence = gathering.with_unusual(evidence, _unusual_finder(evidence, scene, options, passes), passes)
    return evidence, scene


def _shortfalls(
    recipe: Recipe, expected: Scores | None, dataset: Dataset, options: TrainingOptions, passes: Passes
) -> Iterator[str]:
    """Yield a note for each thing that the recipe was meant to do, and does not."""
    if expected and options.max_escape is not None and expected.escape > options.max_escape:
        yield f"no boundary lets as few as {options.max_escape:g} % escape; this is the nearest"
    if options.start and (missed := _still_passed(recipe, dataset, passes)):
        yield f"nothing is found on {missed} of the bad pieces; label their defects, or show them in the studio"
    if options.inherits and (lost := _reported_classes(options.inherits) - _reported_classes(recipe) - {UNNAMED}):
        yield f"the new maps have no place for {', '.join(sorted(lost))}; paint or show that before you push"


def _still_passed(recipe: Recipe, dataset: Dataset, passes: Passes) -> int:
    """Count the flawed pieces with no finding. Beside many labels, a verdict alone does not teach a new defect."""
    flawed = [each for each in dataset.samples if each.flawed]
    return sum(not found for found in propose(recipe, flawed, [], passes).values()) if flawed else 0


def _reported_classes(recipe: Recipe) -> set[str]:
    """Return the defect classes that have a node on the recognition map, or an example that acts."""
    names, shown = recipe.boundaries.class_names, recipe.examples.shown if recipe.examples else ()
    painted = {names[number] for number in recipe.boundaries.recognition}
    return (painted | {each.label.class_name for each in shown if not each.waits}) - {SOUND}


def _unusual_finder(evidence: Evidence, scene: Scene, options: TrainingOptions, passes: Passes) -> Recipe:
    """Return a recipe that finds what is unusual in the images, by context features and with no labels."""
    some = Dataset([sample.without_labels() for sample in spread_over(evidence.unlabelled, _UNUSUAL_IMAGES)], [])
    plan = make_plan(some, TrainingOptions(features="context", recognition_size=(4, 3), seed=options.seed))
    return _fit(plan, plan.trainer(plan.options, plan.evidence, passes), scene, passes)[0]


def _fit(plan: Plan, trainer: Trainer, scene: Scene, passes: Passes) -> tuple[Recipe, np.ndarray]:
    """Return a recipe with features, maps and boundaries, and each recognition node's share of each class."""
    options = plan.options
    # One BLAS thread is faster on these small matrices, and gives the same sums on any number of cores.
    with threadpool_limits(1, "blas"):
        space = trainer.fit_blocks(scene)
        point = trainer.place_detection(OutlineFinder(space.spec, _detection_map(options, trainer, space, passes)))
        candidates = _candidates(trainer, plan.evidence.classes, point, passes)
        recognition_map, shares = _recognition_map(options, trainer, candidates, space.spec.settings.block, passes)
    detection_map = structs.replace(point.finder.detection, search=options.search)
    recipe = Recipe(
        channels=scene.channels,
        belt=scene.belt,
        exposure=scene.exposure,
        features=point.finder.spec.settings,
        detection=detection_map,
        recognition=recognition_map,
        boundaries=Boundaries(
            detection_map=detection_map.hash,
            recognition_map=recognition_map.hash,
            classes=plan.surface_classes,
            detection=point.zones,
            recognition=recognition.name_nodes(shares, trainer.recognition_thresholds()[-1]),
        ),
        grading=plan.grading,
        outline_margin=point.margin,
        pixel_size=options.pixel_size,
        crack_joining=CrackJoining(max_gap=2.0, elongation=4.0),
    )
    return recipe, shares


def _detection_map(options: TrainingOptions, trainer: Trainer, space: BlockSpace, passes: Passes) -> Map:
    blocks = space.blocks
    passes.progress("Training the detection map", 0)
    weights = share_with_the_rare(space.score, blocks.stands_for)
    vectors = DenseNetwork(space.embedding)(blocks.features)
    layout = Layout.fit(vectors, weights, options.detection_size, options.projection, options.seed)
    trained = trainer.detection_map(layout, space)
    return detection.with_block_thumbnails(trained, layout, blocks, trainer.samples, space.spec.settings.block, passes)


def _candidates(trainer: Trainer, classes: list[str], point: DetectionPoint, passes: Passes) -> Candidates:
    """Collect candidates at the threshold and at half of it. A map needs samples, so whole pieces are a last resort."""
    for thresholds in (point.threshold, point.threshold / 2), (0,):
        boundaries = [zones_at(point.finder.detection.suspicion, each) for each in thresholds]
        if found := collect_candidates(trainer.samples, classes, point.finder, boundaries, passes):
            return found
    raise OksaError("the images show no piece to train on")


def _recognition_map(
    options: TrainingOptions, trainer: Trainer, candidates: Candidates, block: int, passes: Passes
) -> tuple[Map, np.ndarray]:
    """Return the map, and each node's share of each class."""
    passes.progress("Training the recognition map", 0)
    candidates, embedding, membership = trainer.fit_candidates(candidates)
    each_one = np.ones(len(candidates.truth))
    doubt = 1.15 - membership.max(axis=1)  # the map needs its nodes where the classes meet
    weights = recognition.balancing_weights(candidates.truth) * doubt
    vectors = DenseNetwork(embedding)(candidates.features)
    layout = Layout.fit(vectors, weights, options.recognition_size, options.projection, options.seed)
    shares = layout.means(membership, each_one, borrowed=3)
    trained = layout.as_map(embedding, candidates.features, each_one, 1 - shares[:, 0])
    return recognition.with_defect_thumbnails(trained, layout, candidates, block, passes), shares
