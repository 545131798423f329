"""The steps of `oksa train`, in order."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from itertools import cycle

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oksa_fastpath.boundaries import MAX_CLASSES, PALETTE, SOUND, UNKNOWN, Boundaries, SurfaceClass
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import default_grading
from oksa_fastpath.kernels.embedding import Embedder
from oksa_fastpath.maps import Map
from oksa_fastpath.recipe import Recipe
from oksa_fastpath.search import make_search
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.evaluation import Scores, score
from oksa_tools.training import detection, operating_point, recognition
from oksa_tools.training.candidates import Candidates, Finder, collect_candidates
from oksa_tools.training.feature_stage import FeatureStage, choose_features
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.operating_point import DETECTION_THRESHOLDS, RECOGNITION_THRESHOLDS
from oksa_tools.training.options import Progress, TrainingOptions, silent
from oksa_tools.training.passes import Passes, spread_over
from oksa_tools.training.scene import study_scene

UNNAMED = "defect"  # the one class there is without labels


@dataclass
class Training:
    recipe: Recipe
    expected: Scores | None = None  # with labels
    held_aside: int = 0  # the images that `expected` was measured on; 0 when they were too few to spare any
    notes: list[str] = field(default_factory=list)


def train(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Recipe:
    return run_training(dataset, options, progress).recipe


def run_training(dataset: Dataset, options: TrainingOptions | None = None, progress: Progress = silent) -> Training:
    # One BLAS thread is faster on these small matrices, and gives the same sums on any number of cores.
    with threadpool_limits(1):
        return _Trainer(dataset, options or TrainingOptions(), progress).run()


class _Trainer:
    def __init__(self, dataset: Dataset, options: TrainingOptions, progress: Progress) -> None:
        self.notes: list[str] = []
        self.good_only = options.good_only or all(sample.labels == [] for sample in dataset.samples)
        self.labelled = dataset.labelled and not self.good_only
        self.samples = self._usable(dataset.samples)
        named = {label.class_name for sample in self.samples for label in sample.labels or []}
        named.update(each.name for each in options.inherited_classes)
        self.classes = [name for name in dataset.classes if name in named] if self.labelled else [UNNAMED]
        self.options = replace(options, features=options.features or ("learned" if self.labelled else "context"))
        self.passes = Passes(progress, options.cluster)
        self.grading = default_grading(self.classes)
        if options.rules:
            self.grading = self.grading.with_rules(options.rules)
        self._check()
        self.margin = 0, 0
        split = self.labelled or self.good_only
        self.fit, self.held = operating_point.hold_aside(self.samples) if split else (self.samples, [])
        self.judged = self.held or spread_over(self.fit, 400)

    def run(self) -> Training:
        options = self.options
        self.scene = study_scene(self.samples, options.find_belt, self.passes)
        stage = choose_features(self.fit, self.classes if self.labelled else [], self.scene, options, self.passes)
        detection_map = self._detection_map(stage)
        finder = Finder(stage.surveyor, detection_map)
        threshold = self._detection_threshold(finder)
        recognition_map, shares = self._recognition_map(stage, finder, threshold)
        if self.good_only:
            factor = operating_point.reach_for_good_pieces(self.judged, finder, self.passes) if self.held else 1.0
            detection_map = structs.replace(detection_map, reach=detection_map.reach * np.float32(factor))
        detection_map = structs.replace(detection_map, search=options.search)
        zones = detection.zones_at(detection_map.suspicion, np.inf if self.good_only else threshold)
        if not self.labelled:
            named = recognition.name_nodes(shares, np.inf if self.good_only else 0.5)
            return Training(self._recipe(stage, detection_map, zones, recognition_map, named), notes=self.notes)
        recipes = [
            self._recipe(stage, detection_map, zones, recognition_map, recognition.name_nodes(shares, each))
            for each in RECOGNITION_THRESHOLDS
        ]
        scores = operating_point.score_recipes(self.judged, recipes, self.passes)
        price = operating_point.RECOGNITION_PRICE
        best = operating_point.choose(scores, RECOGNITION_THRESHOLDS, 0.35, price, options.max_escape)
        if options.max_escape is not None and scores[best].escape > options.max_escape:
            self.notes.append(f"no boundary lets as few as {options.max_escape:g} % escape; this is the nearest")
        return Training(recipes[best], scores[best], len(self.held), self.notes)

    def _usable(self, samples: list[Sample]) -> list[Sample]:
        if self.good_only:
            usable, reason = [sample for sample in samples if not sample.labels], "have labelled defects"
        else:
            usable = [sample for sample in samples if sample.labels is not None or not self.labelled]
            reason = "have no labels, not even an empty file"
        if not usable:
            raise OksaError("there is no image to train on" + (f": all {len(samples)} {reason}" if samples else ""))
        if len(usable) < len(samples):
            self.notes.append(f"{len(samples) - len(usable)} images were left out, as they {reason}")
        return usable

    def _check(self) -> None:
        """What can be refused is refused before the long work."""
        options = self.options
        for kept in {SOUND, UNKNOWN} & set(self.classes):
            raise OksaError(f"the labels have a class named '{kept}', a name that Oksa keeps for itself; rename it")
        if len(self.classes) >= MAX_CLASSES or max(map(len, self.classes)) > 64:
            raise OksaError(f"a recipe has at most {MAX_CLASSES - 1} classes, with names of up to 64 characters")
        needs_labels = {
            "--features learned": options.features == "learned",
            "--select": options.select is not None,
            "--max-escape": options.max_escape is not None,
        }
        for option in (option for option, used in needs_labels.items() if used and not self.labelled):
            raise OksaError(f"{option} needs labelled defects; label some, or paint a recipe and use --labels-from")
        if options.features == "learned" and not find_spec("torch"):
            raise OksaError(
                "learned features need the 'learn' extra: install it with pip install '.[learn]' in Oksa's folder, "
                "or train with --features context"
            )
        make_search(options.search, np.eye(4, dtype=np.float32), 2, 2, np.arange(4, dtype=np.int32))
        self.grading.check_classes(self.classes)

    def _detection_map(self, stage: FeatureStage) -> Map:
        blocks, options = stage.blocks, self.options
        self.passes.progress("Training the detection map", 0)
        weights = share_with_the_rare(stage.score, blocks.stands_for)
        vectors = Embedder(stage.embedding)(blocks.features)
        layout = Layout.fit(vectors, weights, options.detection_size, options.projection, options.seed)
        if self.labelled:
            suspicion = detection.labelled_suspicion(layout, blocks)
        else:
            suspicion = detection.unusual_suspicion(layout, blocks, stage.score)
        trained = layout.as_map(stage.embedding, blocks.features, blocks.stands_for, suspicion)
        self.passes.progress("Training the detection map", 1)
        block = stage.surveyor.settings.block
        return detection.with_block_thumbnails(trained, layout, blocks, self.fit, block, self.passes)

    def _detection_threshold(self, finder: Finder) -> float:
        if not self.labelled:
            return detection.UNUSUAL_THRESHOLD
        boundaries = [detection.zones_at(finder.detection.suspicion, each) for each in DETECTION_THRESHOLDS]
        matchings = operating_point.match_detection(self.judged, finder, boundaries, self.passes)
        scores = [score(each) for each in matchings]
        best = operating_point.choose(scores, DETECTION_THRESHOLDS, 0.2, operating_point.DETECTION_PRICE, None)
        if (wanted := self.options.max_escape) is not None:
            # Leave recognition part of the allowance to spend on false alarms.
            best = max(best, operating_point.choose(scores, DETECTION_THRESHOLDS, 0.2, 0, 0.7 * wanted))
        self.margin = operating_point.outline_margin(matchings[best], finder.surveyor.settings.block // 2)
        return DETECTION_THRESHOLDS[best]

    def _candidates(self, finder: Finder, threshold: float) -> Candidates:
        classes = self.classes if self.labelled else []
        for thresholds in (threshold, threshold / 2), (np.inf, 0):
            boundaries = [detection.zones_at(finder.detection.suspicion, each) for each in thresholds]
            if found := collect_candidates(self.fit, classes, finder, boundaries, self.passes):
                return found
        raise OksaError("the images show no piece to train on")

    def _recognition_map(self, stage: FeatureStage, finder: Finder, threshold: float) -> tuple[Map, np.ndarray]:
        """The map, and each node's share of each class."""
        options, progress = self.options, partial(self.passes.progress, "Training the recognition map")
        candidates = self._candidates(finder, threshold)
        if self.labelled and stage.recognition_embedding:
            embedding, membership = stage.recognition_embedding, np.eye(1 + len(self.classes))[candidates.truth]
        else:
            embedding, membership = recognition.candidate_space(
                candidates, 1 + len(self.classes), options.seed, progress
            )
        vectors, each_one = Embedder(embedding)(candidates.features), np.ones(len(membership))
        weights = recognition.balancing_weights(candidates.truth) * (
            1.15 - membership.max(axis=1)
        )  # room for the doubtful
        layout = Layout.fit(vectors, weights, options.recognition_size, options.projection, options.seed)
        if not self.labelled:
            membership = np.eye(2)[np.ones(len(membership), int)]
        shares = layout.means(membership, each_one, borrowed=3)
        trained = layout.as_map(embedding, candidates.features, each_one, 1 - shares[:, 0])
        progress(1)
        block = stage.surveyor.settings.block
        return recognition.with_defect_thumbnails(trained, layout, candidates, block, self.passes), shares

    def _recipe(
        self, stage: FeatureStage, detection_map: Map, zones: bytes, recognition_map: Map, named: bytes
    ) -> Recipe:
        colours = dict(zip(self.classes, cycle(PALETTE[1:]))) | {SOUND: PALETTE[0]}
        colours |= {each.name: each.colour for each in self.options.inherited_classes}
        return Recipe(
            channels=self.scene.channels,  # type: ignore[arg-type]
            belt=self.scene.belt,
            exposure=self.scene.exposure,
            features=stage.surveyor.settings,
            detection=detection_map,
            recognition=recognition_map,
            boundaries=Boundaries(
                detection_map=detection_map.hash,
                recognition_map=recognition_map.hash,
                classes=tuple(SurfaceClass(name, colours[name]) for name in (SOUND, *self.classes)),
                detection=zones,
                recognition=named,
            ),
            grading=self.grading,
            outline_margin=self.margin,
            pixel_size=self.options.pixel_size,
            trained_on=os.path.commonpath([sample.path.resolve().parent for sample in spread_over(self.samples, 50)]),
        )
