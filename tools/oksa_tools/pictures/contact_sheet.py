"""A contact sheet: small pictures of a data set's images, each with what was read of it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain, cycle, zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from oksa_fastpath.images import spread_order
from oksa_fastpath.recipe.boundaries import PALETTE
from oksa_fastpath.result import SOUND
from oksa_tools.datasets import Label, Sample
from oksa_tools.parallel import parallel_map
from oksa_tools.pictures.lettering import PAPER, font, ink_on
from oksa_tools.pictures.piece import place_tag

_WIDTH, _GAP, _LETTERS = 1600, 8, 12  # px
_CELL_AREA, _NARROWEST, _TALLEST = 55_000, 150, 1200  # px, of one image's picture
_CAPTION = 2 * _LETTERS + 10
_GOOD, _DEFECTIVE, _UNKNOWN, _BLANK = "#00664b", "#a33200", "#555555", "#dde3ea"


def choose_samples(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Return up to `count` samples in their own order, taken in turn from each class and each state."""
    groups: dict[str, list[int]] = defaultdict(list)
    for index in spread_order(len(samples)):
        sample = samples[index]
        for kind in sorted({label.class_name for label in sample.labels or []}) or [_state(sample)[0]]:
            groups[kind].append(index)
    in_turn = dict.fromkeys(index for index in chain(*zip_longest(*groups.values())) if index is not None)
    return [samples[index] for index in sorted(list(in_turn)[:count])]


def draw_contact_sheet(samples: Sequence[Sample]) -> Image.Image:
    """Draw the samples in rows. Each has its labels on it, and its name and its state below it."""
    names = sorted({label.class_name for sample in samples for label in sample.labels or []})
    colours = dict(zip(names, cycle(PALETTE[1:]))) | {SOUND: PALETTE[0]}
    aspect = float(np.median([np.divide(*sample.size()) for sample in samples]))
    columns = int(np.clip(round(_WIDTH / max((_CELL_AREA * aspect) ** 0.5, _NARROWEST)), 1, max(len(samples), 3)))
    width = (_WIDTH - _GAP) // columns - _GAP
    height = int(np.clip(width / aspect, 2 * _LETTERS, _TALLEST))
    rows, across, down = -(-len(samples) // columns), width + _GAP, height + _CAPTION + _GAP
    sheet = Image.new("RGB", (min(columns, len(samples)) * across + _GAP, rows * down + _GAP), PAPER)
    root = Path(os.path.commonpath([sample.path.parent for sample in samples]))
    for index, cell in enumerate(parallel_map(partial(_draw_cell, (width, height), colours, root), samples)):
        sheet.paste(cell, (_GAP + index % columns * across, _GAP + index // columns * down))
    return sheet


def _state(sample: Sample) -> tuple[str, str]:
    """Return what is known of a piece, in a few words, and their colour."""
    if sample.flawed:
        return f"flawed: {sample.flaw_class}" if sample.flaw_class else "flawed", _DEFECTIVE
    if not sample.complete:
        return "labelled in part", _DEFECTIVE if sample.labels else _UNKNOWN
    if sample.labels:
        return f"{len(sample.labels)} label{'s' * (len(sample.labels) > 1)}", _DEFECTIVE
    return ("good", _GOOD) if sample.good else ("not labelled", _UNKNOWN)


def _draw_cell(room: tuple[int, int], colours: dict[str, str], root: Path, sample: Sample) -> Image.Image:
    import cv2

    pixels = sample.read()
    scale = min(room[0] / pixels.shape[1], room[1] / pixels.shape[0])
    size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
    cell = Image.new("RGB", (room[0], room[1] + _CAPTION), _BLANK)
    cell.paste(Image.fromarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)))
    draw = ImageDraw.Draw(cell)
    _draw_labels(draw, [*(sample.labels or []), *sample.sound], scale, colours, room)
    state, colour = _state(sample)
    name = str(sample.address.relative_to(root)).encode(errors="replace").decode()
    while len(name) > 2 and font(_LETTERS).getlength(name) > room[0] - _GAP:
        name = "\N{HORIZONTAL ELLIPSIS}" + name[2:]
    draw.rectangle((0, room[1], *cell.size), colour)
    draw.text((_GAP / 2, room[1] + 2), f"{name}\n{state}", PAPER, font(_LETTERS), spacing=3)
    return cell


def _draw_labels(
    draw: ImageDraw.ImageDraw, labels: list[Label], scale: float, colours: dict[str, str], room: tuple[int, int]
) -> None:
    """Outline each label, and name the first of each class. Outlines come last, so that no name hides one."""
    boxes = np.array([label.bbox for label in labels], float).reshape(-1, 4) * scale + (-2, -2, 4, 4)
    names = [label.class_name if label.class_name in colours else SOUND for label in labels]
    taken = boxes
    for name in dict.fromkeys(names):
        tag = place_tag(boxes[names.index(name)], (font(_LETTERS).getlength(name) + 4, _LETTERS + 3), taken, room)
        taken = np.vstack([taken, tag])
        draw.rectangle((*tag[:2], *(tag[:2] + tag[2:])), colours[name])
        draw.text((tag[0] + 2, tag[1]), name, ink_on(colours[name]), font(_LETTERS))
    for label, name, box in zip(labels, names, boxes, strict=True):
        draw.rectangle((*box[:2], *(box[:2] + box[2:])), None, colours[name], 1 if label.polygons else 2)
        for polygon in label.polygons:
            draw.line([(x * scale, y * scale) for x, y in (*polygon, polygon[0])], colours[name], 2)
