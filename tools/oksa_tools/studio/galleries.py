"""Places on the held images: the samples of nodes, and the errors against the labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from oksa_fastpath import Inspector
from oksa_fastpath.pipeline.stages import Inspection
from oksa_tools.datasets.dataset import Box, box_window
from oksa_tools.evaluation import Matching, Scores, match_inspection
from oksa_tools.studio.boards import Board
from oksa_tools.studio.labels import best_fit, label_under
from oksa_tools.studio.library import Library
from oksa_tools.studio.painting import MapName, Painting

ErrorKind = Literal["escapes", "falseAlarms", "wrongClass"]
Place = dict[str, Any]
PAGE = 48


def _place(board: Board, bbox: Box, block: int, **details: Any) -> Place:
    """`window` is the box with some surface around it."""
    rows, columns = box_window(bbox, max(block, 20))
    height, width = board.pixels.shape[:2]
    left, top = min(columns.start, width - 1), min(rows.start, height - 1)
    window = left, top, max(min(columns.stop, width) - left, 1), max(min(rows.stop, height) - top, 1)
    return {"board": board.key, "bbox": bbox, "window": window, **details}


def node_samples(
    library: Library, painting: Painting, inspector: Inspector, map_name: MapName, nodes: list[int], offset: int
) -> dict[str, Any]:
    """A page of them. The images take turns, so that the first page is not all from one defect."""
    block, boards = painting.recipe.features.block, list(library.held.values())
    wanted = np.zeros(painting.map(map_name).nodes + 1, bool)  # the last stands for the belt
    wanted[nodes] = True

    def boxes(inspection: Inspection) -> np.ndarray:
        if map_name == "recognition":
            return np.array([each.outline.bbox for each in inspection.candidates if wanted[each.node]], int).reshape(
                -1, 4
            )
        rows, columns = np.nonzero(wanted[inspection.blocks.nodes])
        return np.stack([columns, rows, np.ones_like(rows), np.ones_like(rows)], axis=1) * block

    found = [boxes(board.inspect_face(inspector)) for board in boards]
    counts = np.array([len(each) for each in found], int)
    image = np.repeat(np.arange(len(boards)), counts)
    turn = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    items = []
    for sample in np.argsort(turn, kind="stable")[offset : offset + PAGE]:
        board, bbox = boards[image[sample]], found[image[sample]][turn[sample]].tolist()
        labels = library.labels(board.path, painting)
        label = None if labels is None else label_under(bbox, labels)
        caption = None if labels is None else label.class_name if label else "no label"
        items.append(_place(board, bbox, block, label=caption))
    return {"total": len(image), "images": int(np.count_nonzero(counts)), "items": items}


@dataclass
class Verdicts:
    """How one painting does against the labels."""

    painting: Painting
    scores: Scores = field(default_factory=Scores)
    judged: list[tuple[Board, Inspection, Matching]] = field(default_factory=list)

    @classmethod
    def find(
        cls, library: Library, painting: Painting, inspector: Inspector, outdated: Callable[[], bool]
    ) -> "Verdicts | None":
        """Gives up, and leaves the processor to the stroke, as soon as the painting is outdated."""
        verdicts = cls(painting)
        for board in library.held.values():
            if outdated():
                return None
            if (labels := library.labels(board.path, painting)) is not None:
                inspection = board.inspect_face(inspector)
                matching = match_inspection(labels, inspection)
                verdicts.scores.add(matching)
                verdicts.judged.append((board, inspection, matching))
        return verdicts

    def summary(self) -> dict[str, Any]:
        scores = self.scores
        parts = {
            "escapes": (scores.escapes, scores.defects),
            "falseAlarms": (scores.false_alarms, scores.detections),
            "wrongClass": (scores.misnamed, scores.defects - scores.escapes),
        }
        rates = {kind: {"count": part, "share": part / of if of else None} for kind, (part, of) in parts.items()}
        return rates | {"labels": scores.defects, "images": len(self.judged)}

    def errors(self, kind: ErrorKind, offset: int) -> dict[str, Any]:
        """A page of them, the largest first."""
        errors = [
            (board, inspection, *error)
            for board, inspection, matching in self.judged
            for error in _errors(matching, kind)
        ]
        errors.sort(key=lambda error: -error[2][2] * error[2][3])
        block = self.painting.recipe.features.block
        items = []
        for board, inspection, bbox, caption in errors[offset : offset + PAGE]:
            nodes = self._nodes_under(inspection, bbox)
            # An escape that has a recognition node was found, and then dismissed there.
            cause = "recognition" if "recognition" in nodes else "detection"
            items.append(
                _place(board, bbox, block, caption=caption, nodes=nodes, cause=None if kind == "falseAlarms" else cause)
            )
        return {"total": len(errors), "items": items}

    def _nodes_under(self, inspection: Inspection, bbox: Box) -> dict[MapName, int]:
        """The most suspect block's node, and that of the candidate which fits the box best."""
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


def _errors(matching: Matching, kind: ErrorKind) -> Iterator[tuple[Box, str]]:
    labels, defects = matching.labels, matching.defects
    if kind == "escapes":
        return ((labels[index].bbox, labels[index].class_name) for index in matching.escapes)
    if kind == "falseAlarms":
        return ((defects[index].bbox, defects[index].class_name) for index in matching.false_alarms)
    return (
        (defects[defect].bbox, f"{labels[label].class_name} as {defects[defect].class_name}")
        for label, defect in matching.wrong_class
    )
