"""How the findings on some boards differ between two recipes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.labels import Box, Label
from oksa_fastpath.result import SOUND, Defect, Face
from oksa_tools.studio.boards import Board
from oksa_tools.studio.galleries import PAGE_SIZE, GalleryItem, square_item
from oksa_tools.teaching.pool import Place
from oksa_tools.training.examples import same_things


@dataclass
class Differences:
    """Each board's face before and after, and each finding that has come, gone or changed its class."""

    faces: list[tuple[Board, Face, Face]] = field(default_factory=list)
    changed: list[tuple[Board, Box, str, str]] = field(default_factory=list)  # with the class before and after
    accepted: Counter[tuple[bool, bool]] = field(default_factory=Counter)  # pieces, by their verdict before and after

    @classmethod
    def find(
        cls,
        boards: Sequence[Board],
        inspectors: tuple[Inspector, Inspector],
        progress: Callable[[float], None],
        meant: Collection[Place] = (),
    ) -> "Differences":
        """Inspect the boards under both recipes. Changes in the places that were `meant` are left out."""
        found, graded = cls(), set[Board]()
        for done, board in enumerate(boards):
            progress(done / len(boards))
            try:
                old, new = (board.face(inspector) for inspector in inspectors)
                if board not in graded:
                    accepted, accepts = (each.grade(board.faces(each)).accept for each in inspectors)
                    found.accepted[accepted, accepts] += 1
                    graded.update(board.piece)
            except OksaError:  # It was named when it was first read.
                continue
            found.faces.append((board, old, new))
            for box, was, now in _changes(old.defects, new.defects):
                if not any(image == board.hash and same_things([box], Label("", own)) for image, own in meant):
                    found.changed.append((board, box, was, now))
        return found

    def summary(self, recipe: Recipe) -> dict[str, Any]:
        """Return the counts of each kind of change, and a page of them in which the kinds take turns."""
        seen = Counter[tuple[str, str]]()
        turns: list[tuple[int, GalleryItem]] = []
        for board, box, was, now in self.changed:
            seen[was, now] += 1
            if seen[was, now] <= PAGE_SIZE:
                turns.append((seen[was, now], square_item(board.key, board.size, box, recipe, was=was, now=now)))
        return {
            "images": len(self.faces),
            "pieces": self.accepted.total(),
            "total": len(self.changed),
            "kinds": [(*kind, count) for kind, count in seen.most_common()],
            "nowAccepted": self.accepted[False, True],
            "nowRejected": self.accepted[True, False],
            "items": [item for _, item in sorted(turns, key=lambda turn: turn[0])[:PAGE_SIZE]],
        }


def _changes(old: list[Defect], new: list[Defect]) -> Iterator[tuple[Box, str, str]]:
    """A finding that has only been split, joined or outlined anew is no change."""

    def classes_at(defect: Defect, others: list[Defect]) -> list[str]:
        label = Label("", defect.bbox)
        there = [others[index] for index in same_things([each.bbox for each in others], label)]
        return [
            each.class_name for each in there or others if there or same_things([defect.bbox], Label("", each.bbox))
        ]

    if [(each.bbox, each.class_name) for each in old] == [(each.bbox, each.class_name) for each in new]:
        return
    for defect in new:
        if defect.class_name not in (were := classes_at(defect, old)):
            yield defect.bbox, next(iter(were), SOUND), defect.class_name
    yield from ((defect.bbox, defect.class_name, SOUND) for defect in old if not classes_at(defect, new))
