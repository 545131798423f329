"""Joins the defects that are one knot, seen on several sides."""

from collections.abc import Sequence

import numpy as np

from oksa_fastpath.geometry.mounting import AROUND, EDGES
from oksa_fastpath.result import Face, JoinedKnot

# Boxes this close count as touching each other, or the arris. It is our own choice, for rounded arrises and for the
# error in finding the leading end. A larger one would join knots that only lie near each other, and count too few.
TOUCHING_MM = 5.0


def join_knots(faces: Sequence[Face], defects: np.ndarray, is_knot: np.ndarray) -> list[JoinedKnot]:
    """Return the knots that show on more than one side. `defects` is from `place_defects`, and `is_knot` a mask of it.

    Pairs are taken arris knots first, and then the best aligned first. A knot shows at most once on each side.
    """
    places = np.array([AROUND.index(face.side) if face.side else -1 for face in faces])  # round the piece
    face_numbers = defects["face"].astype(np.intp)
    rows = np.flatnonzero(is_knot & (places[face_numbers] >= 0))
    rows = rows[defects["y"][rows].argsort(kind="stable")]
    knots, place = defects[rows], places[face_numbers[rows]]
    left = knots["x"]  # the gaps to the borders of the face
    right = np.array([face.width_mm for face in faces])[face_numbers[rows]] - left - knots["width"]

    a, b = _side_by_side(knots["y"], knots["y"] + knots["length"] + TOUCHING_MM)
    steps = (place[b] - place[a]) % len(AROUND)
    arris = (steps == 1) & (np.maximum(right[a], left[b]) <= TOUCHING_MM)
    arris |= (steps == 3) & (np.maximum(left[a], right[b]) <= TOUCHING_MM)
    # On opposite faces, the left border of one lies over the right border of the other.
    gap_across = np.maximum(left[a] - right[b] - knots["width"][b], right[b] - left[a] - knots["width"][a])
    is_wide = np.array([side not in EDGES for side in AROUND])
    through = (steps == 2) & is_wide[place[a]] & (gap_across <= TOUCHING_MM)

    pairs = np.flatnonzero(arris | through)
    centres = knots["y"] + knots["length"] / 2
    pairs = pairs[np.lexsort((np.abs(centres[a[pairs]] - centres[b[pairs]]), through[pairs]))]
    links = zip(rows[a[pairs]].tolist(), rows[b[pairs]].tolist(), through[pairs].tolist(), strict=True)
    return _link(list(links), face_numbers.tolist())


def _side_by_side(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices (a, b), with a < b, of all stretches that overlap. `starts` is sorted."""
    indices = np.arange(len(starts))
    counts = starts.searchsorted(ends, side="right") - indices - 1
    a = indices.repeat(counts)
    return a, a + 1 + np.arange(len(a)) - (counts.cumsum() - counts).repeat(counts)


def _link(pairs: list[tuple[int, int, bool]], face_of: list[int]) -> list[JoinedKnot]:
    """Merge the pairs (defect, defect, through) in turn, but never two defects of one face."""
    knot_of: dict[int, JoinedKnot] = {}
    for a, b, through in pairs:
        first, second = (knot_of.get(each) or JoinedKnot(defects=[each]) for each in (a, b))
        if first is not second:
            defects = first.defects + second.defects
            if len({face_of[each] for each in defects}) < len(defects):
                continue
            first.defects = sorted(defects)
            first.arris |= second.arris
            first.through |= second.through
            knot_of.update(dict.fromkeys(defects, first))
        first.arris |= not through
        first.through |= through
    return [knot for defect, knot in sorted(knot_of.items()) if defect == knot.defects[0]]
