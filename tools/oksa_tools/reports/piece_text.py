"""One recorded piece, for the terminal."""

from collections.abc import Iterator

from oksa_daemon.records.defects import defect_rows
from oksa_daemon.records.record import Record
from oksa_fastpath.grading.explanation import Explanation
from oksa_fastpath.grading.wording import describe_cause
from oksa_fastpath.result import Cause
from oksa_tools.remote.options import local_time, plain, product_name, table
from oksa_tools.reports.piece import RecalledPiece

_MOST_DEFECTS, _MOST_PLACES, _MOST_GAINS = 20, 5, 5  # unless all are asked for


def describe_piece(piece: RecalledPiece, in_full: bool = False) -> str:
    """Write a piece's result, its parts, the limits that it breaks, and its defects."""
    record, why = piece.record, piece.why
    sections = [table(list(_facts(piece)))]
    if parts := record.result.parts:
        rows = [
            [
                part.grade,
                *(f"{mm:g}" for mm in (part.start_mm, part.end_mm, part.end_mm - part.start_mm)),
                f"{part.value:.2f}",
            ]
            for part in parts
        ]
        sections.append(table([["Part", "From, mm", "To, mm", "Length, mm", "Value"], *rows], figures_from=1))
    if why:
        sections += _missed_grades(record, why, None if in_full else _MOST_PLACES)
        if why.gains:
            sections.append(_gains(why, None if in_full else _MOST_GAINS))
    elif record.outcome == "graded":
        sections.append("The station no longer holds this revision, so the other limits cannot be told.")
    if record.result.defects:
        sections.append(_defects(record, None if in_full else _MOST_DEFECTS))
    return "\n\n".join(sections)


def _facts(piece: RecalledPiece) -> Iterator[list[object]]:
    record, result, why = piece.record, piece.record.result, piece.why
    yield ["Piece", f"PLC id {record.plc_id}, record {record.id}, at {local_time(record.time)}"]
    if record.order:
        yield ["Order", record.order]
    product = f"{product_name(record.recipe_number, record.recipe_name)}, " if record.recipe_number else ""
    yield ["Product", f"{product}revision {result.revision}"]
    if record.stretch_m:
        yield ["Metres", "{:.2f} to {:.2f}".format(*record.stretch_m)]
    if sizes := [f"{mm:.1f}" for mm in (result.length_mm, result.width_mm, record.thickness_mm) if mm]:
        yield ["Size", " x ".join(sizes) + " mm"]
    yield ["Grade", f"{result.grade}, {'accepted' if result.accept else 'rejected'}"]
    yield ["Reason", result.reason]
    if result.value:
        yield ["Value", f"{result.value:.2f}" + (f"; uncut {why.uncut_value:.2f}" if why and result.parts else "")]
    if opinion := result.learned:
        mode = "" if opinion.sorted else ", which did not count"
        yield ["Learned", f"{'accept' if opinion.accept else 'reject'}, certainty {opinion.certainty:.2f}{mode}"]
    for verdict in piece.verdicts:
        does = "overrules" if verdict.overrules else "confirms"
        yield ["Operator", f"{verdict.operator} {does} it at {local_time(verdict.time)}: {verdict.said}"]
    yield ["Images", f"{len(record.images)} of {len(record.faces)} kept"]


def _missed_grades(record: Record, why: Explanation, most: int | None) -> Iterator[str]:
    for missed in why.missed:
        paid = f", which would have paid {missed.value:.2f} ({missed.value - why.value:+.2f})" if missed.value else ""
        lines, places = [f"Not {missed.grade}{paid}:"], dict[tuple[int, str], list[Cause]]()
        for cause in missed.causes:
            places.setdefault((cause.rule_number, cause.rule), []).append(cause)
        for causes in places.values():
            lines += [f"  {_broken(record, cause)}" for cause in causes[:most]]
            lines += [f"    and in {len(causes) - most} more places"] if most and len(causes) > most else []
        yield "\n".join(map(plain, lines))


def _broken(record: Record, cause: Cause) -> str:
    text = describe_cause(cause).removeprefix(f"not {cause.grade}: ")
    faces = sorted({record.result.defects[index].face for index in cause.defects})
    place = [", ".join(_face_name(record, face) for face in faces)] if faces and len(record.faces) > 1 else []
    if cause.start_mm is not None and cause.end_mm is not None:
        place.append(f"{cause.start_mm:.0f} to {cause.end_mm:.0f} mm")
    return f"{text} ({', '.join(place)})" if place else text


def _gains(why: Explanation, most: int | None) -> str:
    has_prices = any(gain.gain for gain in why.gains)
    rows = [
        [f"{gain.grade}: {gain.rule}", gain.grade_without, *[f"{gain.gain:+.2f}"] * has_prices]
        for gain in why.gains[:most]
    ]
    return table([["Without this one limit", "Grade", *["Value"] * has_prices], *rows], figures_from=2)


def _defects(record: Record, most: int | None) -> str:
    """List the defects that decided the grade first, and then the largest."""
    defects = sorted(defect_rows(record), key=lambda defect: (not defect.deciding, -defect.area_mm2))
    rows = [
        [
            defect.class_name,
            _face_name(record, defect.face),
            "decided" * defect.deciding,
            f"{defect.start_mm:.0f}" if defect.running_m is None else f"{defect.running_m:.3f}",
            *(f"{mm:.1f}" for mm in (defect.left_mm, defect.length_mm, defect.width_mm)),
        ]
        for defect in defects[:most]
    ]
    along = "Metre" if record.stretch_m else "From, mm"
    text = table([["Defect", "Face", "", along, "Left, mm", "Length, mm", "Width, mm"], *rows], figures_from=3)
    return text + (
        f"\nand {len(defects) - len(rows)} smaller ones; --all lists them" if len(defects) > len(rows) else ""
    )


def _face_name(record: Record, number: int) -> str:
    face = record.faces[number]
    return (face and face.side) or f"face {number + 1}"
