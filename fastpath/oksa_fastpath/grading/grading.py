"""From a piece's defects to its grade."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from msgspec import Struct, structs

from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.case import Case
from oksa_fastpath.grading.rules import Grade, Limit, Rules
from oksa_fastpath.result import UNKNOWN, Cause, Face, Opinion, Result


class Grading(Struct, frozen=True, kw_only=True, eq=False, omit_defaults=True):
    rules: Rules
    decision: Decision | None = None

    @property
    def grade_names(self) -> list[str]:
        """The best first: grade number 1."""
        return [grade.name for grade in self.rules.grades]

    def check_classes(self, names: Iterable[str]) -> None:
        known = list(dict.fromkeys([*names, UNKNOWN]))
        for group in self.rules.groups:
            if group in known:
                raise OksaError(f"the grading rules have a group with the name of the class '{group}'; rename one")
        for name, place in self.rules.named_classes():
            if name not in known:
                close = get_close_matches(name.lower(), [*known, *self.rules.groups], 1)
                hint = f"did you mean '{close[0]}'? The" if close else "the"
                raise OksaError(
                    f"the grading rules name the class '{name}' in {place}, but the recipe has no such class; "
                    f"{hint} classes are {', '.join(known)}"
                )

    def with_rules(self, rules: Rules) -> "Grading":
        return structs.replace(self, rules=rules)

    def with_decision(self, decision: Decision | None) -> "Grading":
        return structs.replace(self, decision=decision)

    def rename_class(self, old: str, new: str) -> "Grading":
        decision = self.decision and self.decision.rename_class(old, new)
        return Grading(rules=self.rules.rename_class(old, new), decision=decision)


def default_grading(defect_classes: Iterable[str] = ()) -> Grading:
    """Grades by count and size that fit any classes. The learned decision may waive all but an unknown look."""

    def accepted(name: str, count: int, size_mm: float) -> Grade:
        limits = (
            Limit(classes=(UNKNOWN,), measure="count", max=0),
            Limit(measure="largest_size", max=size_mm, hard=False),
            Limit(measure="count", max=count, window_mm=1000, hard=False),
        )
        return Grade(name=name, accept=True, limits=limits)

    clear = Grade(name="A", accept=True, limits=(Limit(measure="count", max=0),))
    grades = clear, accepted("B", 4, 25), accepted("C", 10, 60), Grade(name="reject", accept=False)
    return Grading(rules=Rules(title="Default grades by count and size", grades=grades))


def grade(grading: Grading, faces: Sequence[Face], revision: str) -> Result:
    if not faces:
        return Result.not_inspected("no face was seen", revision)
    for number, face in enumerate(faces):
        if face.fault is not None:
            return Result.not_inspected(face.fault if len(faces) == 1 else f"face {number}: {face.fault}", revision)
    defects = [defect for face in faces for defect in face.defects]
    case = Case(grading.rules, faces)
    index, cause, opinion = case.index, case.cause, None
    reason = _explain(cause) if cause else "within every limit" if defects else "no defects"
    if grading.decision:
        accept, certainty = case.opinion(grading.decision, case.inputs(grading.decision))
        if grading.decision.sorts and accept != case.rules_accept:
            index, cause = case.overturned()
            if grading.rules.grades[index].accept == accept:
                verdict = f"{'accepted' if accept else 'rejected'} by the learned decision, certainty {certainty:.2f}"
                reason = f"{verdict}; {reason}" if accept else verdict
            elif cause:
                reason = _explain(cause)
        had_its_way = grading.decision.sorts and grading.rules.grades[index].accept == accept
        opinion = Opinion(accept=accept, certainty=round(certainty, 3), sorted=had_its_way)
    chosen = grading.rules.grades[index]
    return Result(
        grade=chosen.name,
        grade_number=index + 1,
        accept=chosen.accept,
        reason=reason,
        defects=defects,
        revision=revision,
        cause=cause,
        learned=opinion,
        face_sizes_mm=[(face.width_mm, face.length_mm) for face in faces],
    )


def _explain(cause: Cause) -> str:
    digits = next((n for n in range(1, 6) if round(cause.value, n) != round(cause.limit, n)), 6)
    value, limit = (f"{round(number, digits):.10g} {cause.unit}".rstrip() for number in (cause.value, cause.limit))
    return f"not {cause.grade}: {cause.rule}: {value}, limit {limit}"
