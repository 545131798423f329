"""The steps of training both networks, in order."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import joblib
import numpy as np
import torch
from msgspec import structs
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from oksa_fastpath.features.learned_settings import FORMAT_1_TUNING, WORKING_BLOCK, LearnedSettings
from oksa_tools.training.evidence import FRESH_SHARE, Evidence
from oksa_tools.training.learned.crops import Crops
from oksa_tools.training.learned.curriculum import Curriculum, after_relabelling, plan_curriculum
from oksa_tools.training.learned.detector import WIDE, DetectorModel
from oksa_tools.training.learned.findings import PictureFinder, with_proposal_weight
from oksa_tools.training.learned.former import Former
from oksa_tools.training.learned.hardware import device, threads
from oksa_tools.training.learned.losses import detector_loss
from oksa_tools.training.learned.optimiser import optimise
from oksa_tools.training.learned.patch_classifier import BATCH, PatchBatch, PatchModel, draw_patches, patch_loss
from oksa_tools.training.learned.patch_samples import PatchSamples, collect_patch_samples
from oksa_tools.training.learned.pictures import Picture
from oksa_tools.training.learned.reading import choose_scale, load_pictures
from oksa_tools.training.learned.teacher import find_teacher, with_tokens
from oksa_tools.training.learned.weights import load_weights, pack_weights
from oksa_tools.training.options import TrainingOptions
from oksa_tools.training.passes import Passes
from oksa_tools.training.scene import Scene

_TUNING = structs.replace(FORMAT_1_TUNING)  # a copy, which a recipe then holds in full
_LARGE_TUNING = structs.replace(_TUNING, least_vote=0.35, box_correction=0.8, patch_weight=0.35)
_DETECTOR_DECAY, _PATCH_DECAY = 0.03, 0.2
_FEW_LABELS = 300  # with fewer, the classes alone do not order the recognition map well enough for painting
# How common a class is taken to be that is new to trained networks, against all others together. A few examples leave
# most of its looks in doubt, and where the others are held as they were, the doubt can be settled in its favour.
_NEW_PRIOR, _ADDED_PRIOR = 0.12, 0.7


@dataclass(frozen=True)
class Networks:
    """Trained networks."""

    settings: LearnedSettings
    weights: dict[str, bytes]  # in floating point, for learning on
    notes: list[str]


def learn_networks(evidence: Evidence, scene: Scene, options: TrainingOptions, passes: Passes) -> Networks:
    """Train the detector, and then the patch classifier on its candidates."""
    start = evidence.start if evidence.start and evidence.start.weights else None
    scale = start.features.block // WORKING_BLOCK if start else choose_scale(evidence, scene.width, options.block)
    pictures, notes = load_pictures(evidence, scene, scale, passes), list[str]()
    curriculum = plan_curriculum(evidence, pictures, options.effort)
    if start and isinstance(start.features, LearnedSettings) and start.features.block_head:
        head, wide = start.features.block_head, len(start.features.detector[0].bias) == WIDE[0].channels
        curriculum = replace(curriculum, wide=wide, large_defects=bool(head.centres), peak_blocks=head.peak_blocks)
    if curriculum.teacher_weight and (teacher := find_teacher(options.teacher, "faint flaws", notes, passes)):
        pictures = with_tokens(pictures, teacher, passes)
    else:
        curriculum = replace(curriculum, teacher_weight=0.0)
    prior, tuning = _class_prior(evidence, pictures), _LARGE_TUNING if curriculum.large_defects else _TUNING
    # One core draws the batches, and the others train.
    with threads(max(joblib.cpu_count() - 1, 1)), ThreadPoolExecutor(1) as drawer:
        with _seeded(options.seed, 0) as rng:
            crops = Crops(pictures, curriculum, rng)
            detector, class_bias, curriculum = _train_detector(evidence, crops, curriculum, prior, drawer, passes)
            layers, head = detector.export(_sample(crops), class_bias)
        with _seeded(options.seed, 1) as rng:
            samples = collect_patch_samples(crops, PictureFinder(layers, head, tuning), curriculum, rng, passes)
            draw = partial(draw_patches, samples, variety=curriculum.variety, rng=rng)
            classifier, former = _train_patch_classifier(evidence, draw, curriculum, drawer, passes)
            class_bias = _unbalancing(prior, _drawn_patches(samples, len(prior)))
            class_bias = former.class_bias(class_bias) if former else class_bias
            body, class_head, box_head = classifier.export(draw(8 * BATCH).patches.to(device()), class_bias)
    settings = LearnedSettings(
        block=WORKING_BLOCK * scale,
        classes=tuple(evidence.classes),
        detector=layers,
        block_head=head,
        patch_body=body,
        class_head=class_head,
        box_head=box_head,
        tuning=tuning,
        describes_look=len(evidence.classes) == 1 or evidence.label_count < _FEW_LABELS,
    )
    return Networks(settings, pack_weights("detector", detector) | pack_weights("patch", classifier), notes)


def _train_detector(
    evidence: Evidence,
    crops: Crops,
    curriculum: Curriculum,
    prior: np.ndarray,
    drawer: ThreadPoolExecutor,
    passes: Passes,
) -> tuple[DetectorModel, np.ndarray, Curriculum]:
    """Return the detector, what to add to its classes' logits, and the curriculum that it ended with.

    All that touches the crops runs in the drawer's thread, in a fixed order, so that a seed gives one result.
    """
    class_count, steps = len(evidence.classes), curriculum.steps
    model, former = _resumed(
        "detector", DetectorModel(class_count, curriculum, crops.draw(64, 96, 128).pixels), evidence
    )
    relabel_at = {int(share * steps) for share in curriculum.relabel_at}
    averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.85)) if relabel_at else None
    drawn, upcoming = np.zeros(class_count), drawer.submit(crops.draw, *curriculum.batches[0])
    noted = drawer.submit(crops.note_alarms, [], np.empty(0))

    def loss_at(step: int) -> torch.Tensor:
        nonlocal curriculum, upcoming, noted, drawn
        batch = upcoming.result()
        if averaged and step % 10 == 0:
            averaged.update_parameters(model)
        if averaged and step in relabel_at:
            noted.result()
            curriculum = after_relabelling(curriculum)
            crops.use(_relabelled(averaged.module, crops, class_count, passes), curriculum)
        upcoming = drawer.submit(crops.draw, *curriculum.batches[(step + 1) % len(curriculum.batches)])
        loss, on_sound = detector_loss(model, batch, curriculum, former)
        noted = drawer.submit(crops.note_alarms, batch.origins, on_sound.numpy(force=True))
        drawn += batch.targets.class_counts(class_count)
        return loss

    progress = partial(passes.progress, "Training the detector")
    optimise(model, model.matrices(), loss_at, steps, curriculum.rate, _DETECTOR_DECAY, progress)
    noted.result()
    class_bias = _unbalancing(prior, drawn)
    return model, former.class_bias(class_bias) if former else class_bias, curriculum


def _relabelled(model: DetectorModel, crops: Crops, class_count: int, passes: Passes) -> list[Picture]:
    finder = PictureFinder(*model.export(_sample(crops), np.zeros(class_count)), _TUNING)
    return with_proposal_weight(list(passes.run("Proposing defects", finder.relabel, crops.pictures)), FRESH_SHARE)


def _train_patch_classifier(
    evidence: Evidence,
    draw: Callable[[int], PatchBatch],
    curriculum: Curriculum,
    drawer: ThreadPoolExecutor,
    passes: Passes,
) -> tuple[PatchModel, Former | None]:
    model, former = _resumed("patch", PatchModel(len(evidence.classes), draw(4 * BATCH).patches), evidence)
    upcoming = drawer.submit(draw, BATCH)

    def loss_at(_: int) -> torch.Tensor:
        nonlocal upcoming
        batch, upcoming = upcoming.result(), drawer.submit(draw, BATCH)
        return patch_loss(model, batch, former)

    progress = partial(passes.progress, "Training the patch classifier")
    optimise(model, model.matrices(), loss_at, curriculum.patch_steps, curriculum.rate, _PATCH_DECAY, progress)
    upcoming.result()
    return model, former


def _resumed(name: str, model: torch.nn.Module, evidence: Evidence) -> tuple[torch.nn.Module, Former | None]:
    """Return the model on its device, with the weights of the start if there is one, and what it is to keep of them."""
    start, model = evidence.start, model.to(device())
    if not (start and start.weights):
        return model, None
    load_weights(name, model, start.weights, start.classes, evidence.classes)
    assert isinstance(start.features, LearnedSettings) and start.features.block_head
    layers = start.features.block_head.layers if name == "detector" else start.features.class_head
    return model, Former(model, layers[-1], evidence) if evidence.only_adds_classes else None


def _sample(crops: Crops) -> torch.Tensor:
    """Return a batch that shows the range of the detector's values."""
    return crops.draw(96, 128, 128).pixels.to(device())


def _class_prior(evidence: Evidence, pictures: list[Picture]) -> np.ndarray:
    """Return each class's share of the real defects. A few examples of a new class say nothing of how common it is."""
    labelled = np.array([evidence.class_counts[name] for name in evidence.classes], float)
    proposed = np.array([mark.number for each in pictures for mark in each.marks if mark.kind == "proposal"], int)
    # Proposals without a class are taken to be of the labelled classes, in the labels' proportions.
    counts = labelled * (1 + (proposed < 0).sum() / max(labelled.sum(), 1))
    counts += np.bincount(proposed[proposed >= 0], minlength=len(counts))
    if evidence.start and not evidence.start.names_nothing:  # Else the named proposals tell.
        new = np.array([name not in evidence.start.classes for name in evidence.classes]) & (counts > 0)
        counts[new] = counts[new].clip((_ADDED_PRIOR if evidence.only_adds_classes else _NEW_PRIOR) * counts.sum())
    return counts / counts.sum() if counts.any() else counts


def _drawn_patches(samples: PatchSamples, class_count: int) -> np.ndarray:
    named = samples.classes >= 0
    return np.bincount(samples.classes[named], samples.chances[named], class_count)


def _unbalancing(prior: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Rare classes were drawn more often than they occur. Added to the classes' logits, this takes that back."""
    if not prior.any() or not drawn.any():
        return np.zeros(len(prior))
    return np.asarray(np.log((prior + 1e-4) / (drawn / drawn.sum() + 1e-4)))


@contextmanager
def _seeded(seed: int, stage: int) -> Iterator[np.random.Generator]:
    rng = np.random.default_rng([seed, stage])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield rng
