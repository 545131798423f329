"""The galleries under the map: the samples of nodes, and the errors against the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.recipe.labels import Box, Label, box_window
from oksa_fastpath.result import SOUND
from oksa_tools.evaluation import Matching, Scores, match_inspection
from oksa_tools.studio.boards import Board
from oksa_tools.studio.labels import best_fit, label_under
from oksa_tools.studio.library import Library
from oksa_tools.studio.painting import MapName, Painting

ErrorKind = Literal["escapes", "falseAlarms", "wrongClass"]
GalleryItem = dict[str, Any]
PAGE_SIZE = 48


class Discrepancy(NamedTuple):
    """An error against the labels."""

    bbox: Box
    caption: str
    truth: Label  # the example that would mend it


def describe_label(label: Label) -> dict[str, Any]:
    """Return a label as the page draws it, and as it shows it as an example."""
    return {"name": label.class_name, "bbox": label.bbox, "polygons": label.polygons}


def gallery_item(board: str, size: tuple[int, int], bbox: Box, block: int, **details: Any) -> GalleryItem:
    """Describe a box on the board with this key, width and height.

    Its `window` adds some surface around it; both are (x, y, width, height) in px.
    """
    rows, columns = box_window(bbox, max(block, 20))
    width, height = size
    left, top = min(columns.start, width - 1), min(rows.start, height - 1)
    right, bottom = min(columns.stop, width), min(rows.stop, height)
    window = left, top, max(right - left, 1), max(bottom - top, 1)
    return {"board": board, "bbox": bbox, "window": window, **details}


def square_item(board: str, size: tuple[int, int], bbox: Box, recipe: Recipe, **details: Any) -> GalleryItem:
    """The same with a window that is square on the surface, as far as the image allows, for a grid of tiles."""
    stretch = recipe.pixel_size.along / recipe.pixel_size.across if recipe.pixel_size else 1
    side = 1.2 * max(bbox[2], bbox[3] * stretch) + 4 * recipe.features.block
    extent = np.clip([side, side / stretch], 1, size).round()
    corner = np.clip(np.add(bbox[:2], (bbox[2:] - extent) / 2), 0, size - extent).round()
    return {"board": board, "bbox": bbox, "window": [int(each) for each in (*corner, *extent)], **details}


def node_samples(
    library: Library, painting: Painting, inspector: Inspector, map_name: MapName, nodes: list[int], offset: int
) -> dict[str, Any]:
    """Return a page of the blocks or candidates in the held images that lie on these nodes, from item `offset` on.

    The images take turns, so that the first page is not all from one defect.
    """
    block, boards = painting.recipe.features.block, list(library.held.values())
    wanted = np.zeros(painting.map(map_name).nodes + 1, bool)  # the extra entry is for the belt's node number, -1
    wanted[nodes] = True

    def boxes(inspection: Inspection) -> np.ndarray:
        if map_name == "recognition":
            outlined = [each.outline.bbox for each in inspection.candidates if wanted[each.node]]
            return np.array(outlined, int).reshape(-1, 4)
        rows, columns = np.nonzero(wanted[inspection.blocks.nodes])
        return np.stack([columns, rows, np.ones_like(rows), np.ones_like(rows)], axis=1) * block

    found = [boxes(board.inspect_face(inspector)) for board in boards]
    counts = np.array([len(each) for each in found], int)
    # For each sample: the image that it is on, and its number within that image.
    image = np.repeat(np.arange(len(boards)), counts)
    turn = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    items = []
    for sample in np.argsort(turn, kind="stable")[offset : offset + PAGE_SIZE]:
        board, bbox = boards[image[sample]], found[image[sample]][turn[sample]].tolist()
        caption = None
        if (labels := library.labels(board.path, painting)) is not None:
            label = label_under(bbox, labels)
            caption = label.class_name if label else "no label"
        items.append(gallery_item(board.key, board.size, bbox, block, label=caption))
    return {"total": len(image), "images": int(np.count_nonzero(counts)), "items": items}


def rates(scores: Scores) -> dict[str, Any]:
    """Return the count and the share (0 to 1) of each kind of error."""
    counts = {
        "escapes": (scores.escapes, scores.defects),
        "falseAlarms": (scores.false_alarms, scores.detections),
        "wrongClass": (scores.misnamed, scores.defects - scores.escapes),
    }
    return {
        kind: {"count": count, "share": count / total if total else None} for kind, (count, total) in counts.items()
    }


@dataclass
class LabelCheck:
    """The defects that one painting finds in the held images, matched to their labels."""

    painting: Painting
    scores: Scores = field(default_factory=Scores)
    self_labelled: int = 0  # the images whose labels were made of the recipe's own findings
    matched: list[tuple[Board, Inspection, Matching]] = field(default_factory=list)

    @classmethod
    def find(
        cls, library: Library, painting: Painting, inspector: Inspector, outdated: Callable[[], bool]
    ) -> "LabelCheck | None":
        """Match every labelled held image. Return None as soon as `outdated()` is true, so that no stroke waits."""
        check = cls(painting)
        for board in library.held.values():
            if outdated():
                return None
            if (labels := library.labels(board.path, painting)) is not None:
                inspection = board.inspect_face(inspector)
                matching = match_inspection(labels, inspection)
                check.scores.add(matching)
                check.self_labelled += library.labelled_by_recipe(board.path, painting)
                check.matched.append((board, inspection, matching))
        return check

    def summary(self) -> dict[str, Any]:
        """Return the `rates`, and the numbers of labels and images."""
        scores = self.scores
        good = {"images": scores.good_images, "flagged": scores.images[False, True]}
        return rates(scores) | {
            "labels": scores.defects,
            "images": len(self.matched),
            "good": good,
            "selfLabelled": self.self_labelled,
        }

    def errors(self, kind: ErrorKind, offset: int) -> dict[str, Any]:
        """Return a page of the errors of one kind, the largest first, from item `offset` on."""
        errors = [
            (mistake, board, inspection)
            for board, inspection, matching in self.matched
            for mistake in mistakes(matching, kind)
        ]
        errors.sort(key=lambda error: _area(error[0].bbox), reverse=True)
        block = self.painting.recipe.features.block
        items = []
        for (bbox, caption, truth), board, inspection in errors[offset : offset + PAGE_SIZE]:
            nodes = self._nodes_under(inspection, bbox)
            # An escape that has a recognition node was found, and then dismissed there.
            losing_map = "recognition" if "recognition" in nodes else "detection"
            cause = None if kind == "falseAlarms" else losing_map
            details = {"caption": caption, "nodes": nodes, "cause": cause, "mend": describe_label(truth)}
            items.append(gallery_item(board.key, board.size, bbox, block, **details))
        return {"total": len(errors), "items": items}

    def _nodes_under(self, inspection: Inspection, bbox: Box) -> dict[MapName, int]:
        """Return the node of the most suspect block under the box, and that of the candidate which fits it best."""
        recipe, (rows, columns) = self.painting.recipe, box_window(bbox)
        block, found = recipe.features.block, dict[MapName, int]()
        under = inspection.blocks.nodes[
            rows.start // block : -(-rows.stop // block), columns.start // block : -(-columns.stop // block)
        ]
        if nodes := under[under >= 0].tolist():
            found["detection"] = max(
                nodes, key=lambda node: (recipe.boundaries.detection[node], recipe.detection.suspicion[node])
            )
        if (index := best_fit(bbox, [candidate.outline.bbox for candidate in inspection.candidates])) is not None:
            found["recognition"] = inspection.candidates[index].node
        return found


def _area(bbox: Box) -> float:
    _, _, width, height = bbox
    return width * height


def mistakes(matching: Matching, kind: ErrorKind) -> list[Discrepancy]:
    """Return an image's errors of one kind. The matching is of `Label`s."""
    labels, defects = cast(Sequence[Label], matching.labels), matching.defects
    if kind == "escapes":
        return [Discrepancy(labels[index].bbox, labels[index].class_name, labels[index]) for index in matching.escapes]
    if kind == "falseAlarms":
        alarms = (defects[index] for index in matching.false_alarms)
        return [Discrepancy(each.bbox, each.class_name, Label(SOUND, each.bbox)) for each in alarms]
    return [
        Discrepancy(defects[defect].bbox, f"{labels[label].class_name} as {defects[defect].class_name}", labels[label])
        for label, defect in matching.wrong_class
    ]
