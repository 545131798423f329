"""The detector's loss. Errors are counted by defects, so a small defect weighs about as much as a large one."""

import torch
from torch.nn import functional

from oksa_fastpath.features.learned.block_head import LARGEST_LOG_SIDE
from oksa_fastpath.features.learned_settings import CLASSES, DEFECT, QUARTERS, SIDES
from oksa_tools.training.learned.crops import CropBatch
from oksa_tools.training.learned.curriculum import Curriculum
from oksa_tools.training.learned.detector import CENTRES, DetectorModel
from oksa_tools.training.learned.former import Former
from oksa_tools.training.learned.pictures import NO_CLASS, UNLABELLED, UNSURE
from oksa_tools.training.learned.targets import Targets

_FARTHEST = 5.0  # blocks: of a small defect, no more is asked of a block than that a side lies at least this far


def detector_loss(
    model: DetectorModel, batch: CropBatch, curriculum: Curriculum, former: Former | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the loss, and each block's logit where the surface is known to be sound, with -20 elsewhere."""
    device = model.gate.weight.device
    targets = Targets(*(each.to(device) for each in batch.targets))
    around = functional.max_pool2d(targets.weights, 3, 1, 1)
    near, inside = around > 0, (3 * targets.cover.mean(dim=-1)).clamp(max=1)
    outputs = model(batch.pixels.to(device), near)
    logits = outputs.logits
    weights = 1 + inside * (curriculum.emphasis * targets.weights + curriculum.inside_weight - 1)
    weights = weights * (targets.owners != UNSURE) * ~_doubted(logits.detach(), targets, near, curriculum.doubted)
    own, wanted = outputs.head[near[outputs.passed]], Targets(*(each[near] for each in targets))
    shares = inside[near] * wanted.weights
    naming = functional.cross_entropy(
        own[:, CLASSES:], wanted.classes, reduction="none", label_smoothing=0.03, ignore_index=NO_CLASS
    )
    for_gate = for_head = inside
    if former:
        before = former.model(batch.pixels.to(device), outputs.passed)
        new = functional.max_pool2d((former.is_new(targets.classes) & (inside > 0)).float(), 3, 1, 1) > 0
        kept = ~new & ~batch.fresh.to(device)[:, None, None]
        for_gate, for_head = (torch.where(kept, each.sigmoid(), inside) for each in (before.gate, before.logits))
        chances = former.chances(before.head[near[before.passed]][:, CLASSES:])
        naming = torch.where(kept[near], functional.cross_entropy(own[:, CLASSES:], chances, reduction="none"), naming)
    finding = 0.5 * _cross_entropy(outputs.gate, for_gate, weights)
    finding += _cross_entropy(outputs.head[:, DEFECT], for_head[outputs.passed], weights[outputs.passed])
    total = finding / 8 + 0.7 * naming @ (shares + 0.01 * inside[near])
    if curriculum.large_defects:
        total += _centre_loss(own, wanted, shares)
    else:
        total += _side_loss(own, wanted, shares, around[near])
    clear = functional.max_pool2d((targets.owners >= UNSURE).float(), 5, 1, 2) == 0
    on_sound = logits.masked_fill(~clear | (targets.owners == UNLABELLED), -20)
    if curriculum.peak_weight and not former:
        total += curriculum.peak_weight * _peak_loss(logits, on_sound, batch.certain.to(device))
    loss = total * 200 / near.numel()
    if model.pupil and batch.tokens is not None:
        predicted, tokens = model.pupil(outputs.plane.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), batch.tokens.to(device)
        loss += curriculum.teacher_weight * ((predicted - tokens.nan_to_num()) * tokens.isfinite()).square().mean()
    return loss, on_sound.detach()


def _cross_entropy(logits: torch.Tensor, wanted: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, weights, reduction="sum")


def _doubted(logits: torch.Tensor, targets: Targets, near: torch.Tensor, share: float) -> torch.Tensor:
    """Return the unlabelled blocks that look most like defects, as they may be some that nobody has marked."""
    unlabelled = (targets.owners == UNLABELLED) & ~near
    if not share or not unlabelled.any():
        return torch.zeros_like(near)
    smoothed = logits + functional.max_pool2d(logits.masked_fill(~unlabelled, -20), 3, 1, 1)
    return unlabelled & (smoothed > smoothed[unlabelled].quantile(1 - share))


def _side_loss(outputs: torch.Tensor, wanted: Targets, shares: torch.Tensor, around: torch.Tensor) -> torch.Tensor:
    """Each block learns which of its quarters are defect, and most of all the sides that lie near it."""
    masking = _cross_entropy(outputs[:, QUARTERS:SIDES], wanted.cover, (around[:, None] + 0.03) / 4)
    sizes = (wanted.sides[:, :2] + wanted.sides[:, 2:]).clamp(1.25, 8).repeat(1, 2)
    errors = (outputs[:, SIDES:CLASSES] - wanted.sides.clamp(max=_FARTHEST)).abs()
    return 1.5 * (masking + (errors / (sizes * (1 + wanted.sides.clamp(min=0) / 3))).sum(dim=1) @ shares)


def _centre_loss(outputs: torch.Tensor, wanted: Targets, shares: torch.Tensor) -> torch.Tensor:
    """Each block learns how near its defect's centre it lies, and those near it learn the whole box, by its IoU."""
    gaps, sides = wanted.sides.clamp(min=0) + 0.25, wanted.sides.clamp(max=CENTRES.longest)
    centredness = (gaps[:, :2].minimum(gaps[:, 2:]) / gaps[:, :2].maximum(gaps[:, 2:])).prod(dim=1).sqrt()
    said = outputs[:, SIDES:CLASSES].clamp(max=float(LARGEST_LOG_SIDE)).exp() - 1
    shared = _area(said.minimum(sides))
    sizes = (sides[:, :2] + sides[:, 2:]).clamp(1.25, 24).repeat(1, 2)
    errors = ((said - sides).abs() / (sizes * (1 + sides.clamp(min=0) / 8))).sum(dim=1)
    boxing = 1.5 * (1 - shared / (_area(said) + _area(sides) - shared).clamp(min=0.01)) + 0.3 * errors
    return 6 * boxing @ (centredness * shares) + 2 * _cross_entropy(outputs[:, QUARTERS], centredness, shares)


def _area(sides: torch.Tensor) -> torch.Tensor:
    return (sides[:, :2] + sides[:, 2:]).clamp(min=0.01).prod(dim=1)


def _peak_loss(logits: torch.Tensor, on_sound: torch.Tensor, certain: torch.Tensor) -> torch.Tensor:
    """A crop's two surest blocks on sound surface must say no, and the two on its real defects yes."""
    sound = on_sound.flatten(1).topk(2).values.mean(dim=1)
    flawed = logits.masked_fill(~certain, -20).flatten(1).topk(2).values.mean(dim=1)[certain.flatten(1).sum(dim=1) > 1]
    return (functional.softplus(sound).sum() + functional.softplus(-flawed).sum()) * logits[0].numel() / 192
