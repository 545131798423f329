"""The steps of `oksa train`, in order."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.networks.dense import DenseNetwork
from oksa_fastpath.recipe.boundaries import Boundaries
from oksa_fastpath.recipe.maps import Map
from oksa_tools.datasets import Dataset
from oksa_tools.evaluation import Scores
from oksa_tools.training import detection, operating_point, recognition
from oksa_tools.training.candidates import Candidates, Finder, collect_candidates
from oksa_tools.training.feature_stage import FeatureStage, choose_features
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.options import Progress, TrainingOptions, silent
from oksa_tools.training.passes import Passes
from oksa_tools.training.plan import Plan, make_plan
from oksa_tools.training.scene import study_scene


@dataclass(frozen=True)
class Training:
    recipe: Recipe
    notes: list[str]
    expected: Scores | None = None  # with labels
    held_aside: int = 0  # the images that `expected` was measured on; 0 when they were too few to spare any


def train(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Recipe:
    return run_training(dataset, options, progress).recipe


def run_training(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Training:
    plan = make_plan(dataset, options or TrainingOptions())
    options, passes = plan.options, Passes(progress, plan.options.cluster)
    scene = study_scene(plan.fit, options.find_belt, passes)
    # One BLAS thread is faster on these small matrices, and gives the same sums on any number of cores.
    with threadpool_limits(1, "blas"):
        stage = choose_features(plan.fit, plan.classes if plan.labelled else [], scene, options, passes)
        finder = Finder(stage.surveyor, _detection_map(plan, stage, passes))
        threshold, margin = detection.UNUSUAL_THRESHOLD, (0, 0)
        if plan.labelled:
            threshold, margin = operating_point.place_detection(plan.judged, finder, options.max_escape, passes)
        elif options.good_only:
            finder = operating_point.reach_for_good_pieces(plan.judged, bool(plan.held), finder, passes)
        recognition_map, shares = _recognition_map(plan, stage, _candidates(plan, finder, threshold, passes), passes)
    detection_map = structs.replace(finder.detection, search=options.search)
    never = np.inf
    recipe = Recipe(
        channels=scene.channels,
        belt=scene.belt,
        exposure=scene.exposure,
        features=stage.surveyor.settings,
        detection=detection_map,
        recognition=recognition_map,
        boundaries=Boundaries(
            detection_map=detection_map.hash,
            recognition_map=recognition_map.hash,
            classes=plan.surface_classes,
            detection=detection.zones_at(detection_map.suspicion, never if options.good_only else threshold),
            recognition=recognition.name_nodes(shares, never if options.good_only else 0),
        ),
        grading=plan.grading,
        outline_margin=margin,
        pixel_size=options.pixel_size,
        trained_on=str(dataset.source.resolve()) if dataset.source else "",
    )
    if not plan.labelled:
        return Training(recipe, plan.notes)
    recipe, expected = operating_point.place_recognition(plan.judged, recipe, shares, options.max_escape, passes)
    if options.max_escape is not None and expected.escape > options.max_escape:
        plan.notes.append(f"no boundary lets as few as {options.max_escape:g} % escape; this is the nearest")
    return Training(recipe, plan.notes, expected, len(plan.held))


def _detection_map(plan: Plan, stage: FeatureStage, passes: Passes) -> Map:
    blocks, options = stage.blocks, plan.options
    passes.progress("Training the detection map", 0)
    weights = share_with_the_rare(stage.score, blocks.stands_for)
    vectors = DenseNetwork(stage.embedding)(blocks.features)
    layout = Layout.fit(vectors, weights, options.detection_size, options.projection, options.seed)
    if stage.learned:
        suspicion = layout.means(stage.score[:, None], blocks.stands_for)[:, 0]
    elif plan.labelled:
        suspicion = detection.labelled_suspicion(layout, blocks)
    else:
        suspicion = detection.unusual_suspicion(layout, blocks, stage.score)
    trained = layout.as_map(stage.embedding, blocks.features, blocks.stands_for, suspicion)
    if options.good_only:
        trained = structs.replace(trained, reach=layout.typical_distance())  # to be scaled by the operating point
    return detection.with_block_thumbnails(trained, layout, blocks, plan.fit, stage.surveyor.settings.block, passes)


def _candidates(plan: Plan, finder: Finder, threshold: float, passes: Passes) -> Candidates:
    """At the threshold and past it; where that finds nothing, whole pieces, since a map needs samples."""
    for thresholds in (threshold, threshold / 2), (0,):
        boundaries = [detection.zones_at(finder.detection.suspicion, each) for each in thresholds]
        if found := collect_candidates(plan.fit, plan.classes if plan.labelled else [], finder, boundaries, passes):
            return found
    raise OksaError("the images show no piece to train on")


def _recognition_map(plan: Plan, stage: FeatureStage, candidates: Candidates, passes: Passes) -> tuple[Map, np.ndarray]:
    """The map, and each node's share of each class."""
    options, progress = plan.options, partial(passes.progress, "Training the recognition map")
    progress(0)
    class_count, each_one = 1 + len(plan.classes), np.ones(len(candidates.truth))
    if not plan.labelled:
        embedding, membership = recognition.plain_candidate_space(candidates), np.outer(each_one, (0, 1))
    elif stage.learned:
        embedding = stage.learned.recognition_embedding(candidates.features)
        membership = stage.learned.membership(candidates.features)
    else:
        embedding, membership = recognition.learn_candidate_space(candidates, class_count, options.seed, progress)
    doubt = 1.15 - membership.max(axis=1)  # the map needs its nodes where the classes meet
    weights = recognition.balancing_weights(candidates.truth) * doubt
    vectors = DenseNetwork(embedding)(candidates.features)
    layout = Layout.fit(vectors, weights, options.recognition_size, options.projection, options.seed)
    shares = layout.means(membership, each_one, borrowed=3)
    trained = layout.as_map(embedding, candidates.features, each_one, 1 - shares[:, 0])
    block = stage.surveyor.settings.block
    return recognition.with_defect_thumbnails(trained, layout, candidates, block, passes), shares
