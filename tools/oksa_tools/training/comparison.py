"""The recipe's settings varied one at a time: each variant is trained anew and scored on the same images."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.features.block_settings import MAX_BLOCK, MIN_BLOCK
from oksa_fastpath.pipeline.placement import MapLookup
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_tools.datasets import Dataset, Sample
from oksa_tools.evaluation.evaluation import evaluate
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.scores import Scores
from oksa_tools.evaluation.tables import Table, defect_table
from oksa_tools.projections import check_projection
from oksa_tools.projections.measures import places_on_map, separation
from oksa_tools.training import Progress, TrainingOptions, train
from oksa_tools.training.blocks import SOUND, sample_blocks
from oksa_tools.training.passes import Passes

PROJECTION, MAP, BLOCK = "projection", "map", "block"


@dataclass(frozen=True)
class Variant:
    """The options with one setting changed."""

    setting: str
    value: str
    options: TrainingOptions


@dataclass(frozen=True)
class VariantTrial:
    """How a variant scored."""

    variant: Variant
    scores: Scores
    training_seconds: float
    separation: dict[str, float | None]  # R and C, where projections are compared

    def readable(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        figures = self.scores.summary() | self.separation | {"training_seconds": round(self.training_seconds, 1)}
        return {"setting": self.variant.setting, "value": self.variant.value, **figures}


def options_of(recipe: Recipe, features: str | None, cluster: str | None) -> TrainingOptions:
    """Return the options that would train a recipe like this one."""
    same_features = features in (None, recipe.features.kind)
    return TrainingOptions(
        features=features or recipe.features.kind,
        block=recipe.features.block if same_features else None,
        detection_size=(recipe.detection.columns, recipe.detection.rows),
        recognition_size=(recipe.recognition.columns, recipe.recognition.rows),
        projection=recipe.detection.projection,
        find_belt=recipe.belt is not None,
        pixel_size=recipe.pixel_size,
        cluster=cluster,
    )


def plan(
    base: TrainingOptions, projections: list[str], maps: list[tuple[int, int]], blocks: list[int]
) -> list[Variant]:
    """Return a variant for each value. A wrong value is refused before any of the long work."""
    for name in projections:
        check_projection(name)
    for block in (block for block in blocks if not MIN_BLOCK <= block <= MAX_BLOCK):
        raise OksaError(f"the block is {block} px; use {MIN_BLOCK} to {MAX_BLOCK}")
    return [
        *(Variant(PROJECTION, name, replace(base, projection=name)) for name in projections),
        *(Variant(MAP, "{}x{}".format(*size), replace(base, detection_size=size)) for size in maps),
        *(Variant(BLOCK, str(block), replace(base, block=block)) for block in blocks),
    ]


def compare(
    variants: list[Variant], training: Dataset, samples: list[Sample], inspector: FileInspector, progress: Progress
) -> Iterator[VariantTrial]:
    """Train each variant on `training`, and score it on the samples."""
    for variant in variants:
        show = partial(_show, progress, f"{variant.setting} {variant.value}")
        started = time.monotonic()
        recipe = train(training, variant.options, show)
        seconds = time.monotonic() - started
        scored = evaluate(replace(inspector, recipe=recipe), samples, partial(show, "Scoring"), variant.options.cluster)
        passes = Passes(show, variant.options.cluster)
        measures = _separation(recipe, samples, passes) if variant.setting == PROJECTION else {}
        yield VariantTrial(variant, scored.scores, seconds, measures)


def _separation(recipe: Recipe, samples: list[Sample], passes: Passes) -> dict[str, float | None]:
    """R and C of the detection map, on the scored images' blocks: as many sound ones as defective ones."""
    classes = sorted({label.class_name for sample in samples for label in sample.labels or []})
    blocks = sample_blocks(samples, classes, ExtractorSpec.of(recipe), 0, passes)
    defective, sound = np.flatnonzero(blocks.truth > SOUND), np.flatnonzero(blocks.truth == SOUND)
    measured = None
    if len(defective) and len(sound):
        shares = blocks.stands_for[sound] / blocks.stands_for[sound].sum()  # the sample favours rare looks
        drawn = np.random.default_rng(0).choice(sound, min(len(sound), len(defective)), replace=False, p=shares)
        chosen, trained, lookup = np.concatenate([defective, drawn]), recipe.detection, MapLookup(recipe.detection)
        vectors = lookup.embed(blocks.features[chosen])
        places = places_on_map(lookup.place(vectors)[0], trained.cells, trained.columns)
        measured = separation(vectors, places, blocks.truth[chosen])
    return {"R": measured and round(measured.reduction, 2), "C": measured and round(measured.clustering, 3)}


def _show(progress: Progress, name: str, stage: str, share: float) -> None:
    progress(f"{name}: {stage}", share)


def comparison_tables(trials: list[VariantTrial]) -> list[Table]:
    """Return one table for each setting that was varied."""
    tables: dict[str, Table] = {}
    for trial in trials:
        setting, rates = trial.variant.setting, defect_table(trial.scores).rows
        header = ["", *trial.separation, "escapes", "false alarms", "wrong class", "found at IoU 0.5", "training"]
        table = tables.setdefault(setting, Table(f"By {setting}", header, []))
        measures = ("-" if value is None else f"{value:.2f}" for value in trial.separation.values())
        table.rows.append(
            [trial.variant.value, *measures, *(row[1] for row in rates), f"{trial.training_seconds:.0f} s"]
        )
    return list(tables.values())
