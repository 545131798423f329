"""Tells which faces a limit means, and what the rules ask of a piece that its cameras do not see."""

from collections.abc import Iterator, Sequence

from oksa_fastpath.geometry.mounting import EDGES
from oksa_fastpath.grading.limits import FaceName, Limit
from oksa_fastpath.grading.rules import Rules
from oksa_fastpath.result import Side

Sides = Sequence[Side | None]  # of a piece's faces, in order; None where the side is not stated

_WIDE_NAMES = "wide", "best", "worst"


def faces_named(name: int | FaceName, sides: Sides) -> list[int]:
    """Return the indices of the faces that a number from 1, or a name, stands for."""
    if name in _WIDE_NAMES or name == "edges":
        return [index for index, side in enumerate(sides) if (side in EDGES) == (name == "edges")]
    return [index for index, side in enumerate(sides) if name in (index + 1, side)]


def face_sets(limit: Limit, sides: Sides) -> list[list[int]]:
    """Return the sets of faces that the limit is measured on: each face alone, or its faces together."""
    faces = list(range(len(sides)))
    if limit.of_piece:
        return [faces_named("wide", sides) or faces]
    if limit.faces:
        faces = sorted({face for name in limit.faces for face in faces_named(name, sides)})
    if faces and limit.adds_up and not limit.per_face and limit.faces not in (("best",), ("worst",)):
        return [faces]
    return [[face] for face in faces]


def unseen_by(rules: Rules, sides: Sides) -> str | None:
    """Say the first thing that the rules ask about and that cameras on these sides do not see, or return None."""
    return next(_unseen(rules, sides), None)


def _unseen(rules: Rules, sides: Sides) -> Iterator[str]:
    has_edge, has_wide = bool(faces_named("edges", sides)), bool(faces_named("wide", sides))
    has_thickness = has_edge or rules.nominal.thickness(None) is not None
    no_thickness = "which takes a camera on an edge, or a single figure in nominal.thicknesses_mm"
    for place, limit in rules.in_latest_version().placed_limits():
        for name in (name for name in limit.faces if not faces_named(name, sides)):
            if isinstance(name, str):
                yield f"the grading rules name the face '{name}' in {place}"
            else:
                written = f" (written {name - 1}, as version 1 counts from 0)" if rules.version == 1 else ""
                yield f"the grading rules name face {name}{written} in {place}"
        if limit.joined == "through" and not ("top" in sides and "bottom" in sides):
            yield f"the grading rules limit through knots in {place}, which takes the top and the bottom side"
        if limit.joined == "arris" and not (has_edge and ("top" in sides or "bottom" in sides)):
            yield f"the grading rules limit arris knots in {place}, which takes two sides that meet"
        if limit.measure == "piece_thickness" and not has_edge:
            yield f"the grading rules limit the thickness in {place}, which takes a camera on an edge"
        if ("thickness" in limit.bases or (limit.when and limit.when.thickness_mm)) and not has_thickness:
            yield f"the grading rules go by the thickness in {place}, {no_thickness}"
        if (limit.measure == "piece_width" or (limit.when and limit.when.width_mm)) and not has_wide:
            yield f"the grading rules go by the width in {place}, which takes a camera on a wide face"
    for grade in rules.grades:
        if grade.price_per_m3 is not None and not has_thickness:
            yield f"the price_per_m3 of grade '{grade.name}' needs the thickness, {no_thickness}"
        if grade.price_per_m3 is not None and not has_wide:
            yield f"the price_per_m3 of grade '{grade.name}' needs the width, which takes a camera on a wide face"
