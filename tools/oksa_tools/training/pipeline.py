"""The steps of `oksa train`, in order."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.recipe import CrackJoining
from oksa_tools.datasets import Dataset
from oksa_tools.evaluation import Scores
from oksa_tools.evaluation.curves import zones_at
from oksa_tools.training import detection, operating_point, recognition
from oksa_tools.training.candidates import Candidates, OutlineFinder, collect_candidates
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.norms import with_norms
from oksa_tools.training.options import Progress, TrainingOptions, silent
from oksa_tools.training.passes import Passes
from oksa_tools.training.plan import Plan, make_plan
from oksa_tools.training.scene import study_scene
from oksa_tools.training.trainers.trainer import BlockSpace, Trainer


@dataclass(frozen=True)
class Training:
    """A trained recipe, and what the user should know of it."""

    recipe: Recipe
    notes: list[str]
    expected: Scores | None = None  # with labels
    held_aside: int = 0  # the images that `expected` was measured on; 0 when they were too few to spare any


def train(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Recipe:
    """Return a recipe for the data set. The same images and seed give the same recipe."""
    return run_training(dataset, options, progress).recipe


def run_training(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Training:
    """The same as `train`, with notes and the error rates to expect."""
    plan = make_plan(dataset, options or TrainingOptions())
    options, passes = plan.options, Passes(progress, plan.options.cluster)
    trainer = plan.trainer(options, plan.classes if plan.labelled else [], passes)
    scene = study_scene(plan.fit, options.find_belt, passes)
    # One BLAS thread is faster on these small matrices, and gives the same sums on any number of cores.
    with threadpool_limits(1, "blas"):
        space = trainer.fit_blocks(plan.fit, scene)
        finder = OutlineFinder(space.spec, _detection_map(plan, trainer, space, passes))
        threshold, margin = detection.UNUSUAL_THRESHOLD, (0, 0)
        if plan.labelled:
            threshold, margin = operating_point.place_detection(
                plan.validation, finder, trainer.escape_price, options.max_escape, passes
            )
        elif options.good_only:
            finder = operating_point.novelty_for_good_pieces(plan.validation, bool(plan.held), finder, passes)
        candidates = _candidates(plan, finder, threshold, passes)
        recognition_map, shares = _recognition_map(plan, trainer, space, candidates, passes)
    detection_map = structs.replace(finder.detection, search=options.search)
    never = np.inf
    recipe = Recipe(
        channels=scene.channels,
        belt=scene.belt,
        exposure=scene.exposure,
        features=space.spec.settings,
        detection=detection_map,
        recognition=recognition_map,
        boundaries=Boundaries(
            detection_map=detection_map.hash,
            recognition_map=recognition_map.hash,
            classes=plan.surface_classes,
            detection=zones_at(detection_map.suspicion, never if options.good_only else threshold),
            recognition=recognition.name_nodes(shares, never if options.good_only else 0),
        ),
        grading=plan.grading,
        outline_margin=margin,
        pixel_size=options.pixel_size,
        crack_joining=CrackJoining(max_gap=2.0, elongation=4.0),
        trained_on=str(dataset.source.resolve()) if dataset.source else "",
        bit_depth=dataset.bit_depth,
    )
    recipe = with_norms(recipe, plan.fit, passes)
    if not plan.labelled:
        return Training(recipe, plan.notes)
    recipe, expected = operating_point.place_recognition(
        plan.validation, recipe, shares, trainer.escape_price, options.max_escape, passes
    )
    if options.max_escape is not None and expected.escape > options.max_escape:
        plan.notes.append(f"no boundary lets as few as {options.max_escape:g} % escape; this is the nearest")
    return Training(recipe, plan.notes, expected, len(plan.held))


def _detection_map(plan: Plan, trainer: Trainer, space: BlockSpace, passes: Passes) -> Map:
    blocks, options = space.blocks, plan.options
    passes.progress("Training the detection map", 0)
    weights = share_with_the_rare(space.score, blocks.stands_for)
    vectors = DenseNetwork(space.embedding)(blocks.features)
    layout = Layout.fit(vectors, weights, options.detection_size, options.projection, options.seed)
    suspicion = trainer.node_suspicion(layout, space)
    trained = layout.as_map(space.embedding, blocks.features, blocks.stands_for, suspicion)
    if options.good_only:
        trained = structs.replace(trained, novelty_threshold=layout.typical_distance())  # scaled later
    return detection.with_block_thumbnails(trained, layout, blocks, plan.fit, space.spec.settings.block, passes)


def _candidates(plan: Plan, finder: OutlineFinder, threshold: float, passes: Passes) -> Candidates:
    """Collect candidates at the threshold and at half of it. A map needs samples, so whole pieces are a last resort."""
    for thresholds in (threshold, threshold / 2), (0,):
        boundaries = [zones_at(finder.detection.suspicion, each) for each in thresholds]
        if found := collect_candidates(plan.fit, plan.classes if plan.labelled else [], finder, boundaries, passes):
            return found
    raise OksaError("the images show no piece to train on")


def _recognition_map(
    plan: Plan, trainer: Trainer, space: BlockSpace, candidates: Candidates, passes: Passes
) -> tuple[Map, np.ndarray]:
    """Return the map, and each node's share of each class."""
    passes.progress("Training the recognition map", 0)
    options, each_one = plan.options, np.ones(len(candidates.truth))
    embedding, membership = trainer.fit_candidates(space, candidates)
    doubt = 1.15 - membership.max(axis=1)  # the map needs its nodes where the classes meet
    weights = recognition.balancing_weights(candidates.truth) * doubt
    vectors = DenseNetwork(embedding)(candidates.features)
    layout = Layout.fit(vectors, weights, options.recognition_size, options.projection, options.seed)
    shares = layout.means(membership, each_one, borrowed=3)
    trained = layout.as_map(embedding, candidates.features, each_one, 1 - shares[:, 0])
    block = space.spec.settings.block
    return recognition.with_defect_thumbnails(trained, layout, candidates, block, passes), shares
