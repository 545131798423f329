"""Grading rules, as a mill writes them. The field names are the keys of the TOML file."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, field, structs

from oksa_fastpath.grading.amounts import parse_amount
from oksa_fastpath.result import MISSING, NOT_INSPECTED
from oksa_fastpath.storage import Stored

LATEST_VERSION = 2
MAX_GRADES = 32
MAX_LIMITS = 200  # in one grade

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Names = Annotated[tuple[Name, ...], Meta(max_length=256)]
Written = float | Annotated[str, Meta(max_length=64)]  # an amount: a number, or a share such as "10% of width"
Millimetres = Annotated[float, Meta(gt=0, le=1e9)]
Zone = Literal["ends", "edges", "between_ends", "between_edges"]
Measure = Literal[
    "count",
    "cluster",
    "largest_size",
    "largest_width",
    "largest_length",
    "largest_area",
    "sum_size",
    "sum_width",
    "sum_length",
    "sum_area",
]


class _RulesTable(Stored, frozen=True, kw_only=True):
    """A table of the rules file, which a recipe stores under the same keys."""

    def _store_floats(self, *names: str) -> None:
        """Turn whole numbers into floats. A stored 25 would be read back as 25.0, which has another content hash."""
        for name in names:
            if isinstance(value := getattr(self, name), int):
                structs.force_setattr(self, name, float(value))


class Ignore(_RulesTable, frozen=True, kw_only=True):
    """Defects that no limit sees. Without classes it covers the recipe's own, and without a size, any size."""

    classes: Names = ()
    below_mm: Millimetres | None = None
    below_mm2: Millimetres | None = None

    def __post_init__(self) -> None:
        self._store_floats("below_mm", "below_mm2")
        if not (self.classes or self.below_mm or self.below_mm2):
            raise ValueError("classes, below_mm or below_mm2 is needed, or every defect would be ignored")


class Limit(_RulesTable, frozen=True, kw_only=True):
    """The greatest value of one measure that a grade allows, and the defects that it is measured on."""

    name: Annotated[str, Meta(max_length=120)] = ""
    classes: Names = ()  # and groups; none means every class
    measure: Measure
    max: Written  # in the measure's unit
    over_mm: Written | None = None  # only defects of a larger size
    window_mm: Millimetres | None = None  # counts and sums are taken in the worst stretch of this length
    within_mm: Millimetres | None = None  # the greatest gap from a cluster's central defect to its others
    zone: Zone | None = None
    zone_mm: Written | None = None  # the depth of the ends or the edges
    faces: tuple[Annotated[int, Meta(ge=0, le=255)], ...] = ()  # see `Rules.version`; none means every face
    per_face: bool = False  # counts and sums are taken on each face alone
    hard: bool = True  # the learned decision cannot waive it

    def __post_init__(self) -> None:
        self._store_floats("max", "over_mm", "window_mm", "within_mm", "zone_mm")
        _check_amount("max", self.max, self.unit)
        _check_amount("over_mm", self.over_mm, "mm")
        _check_amount("zone_mm", self.zone_mm, "mm")
        if (self.measure == "cluster") != (self.within_mm is not None):
            raise ValueError("within_mm and measure = 'cluster' go together; give both or neither")
        if (self.zone is None) != (self.zone_mm is None):
            raise ValueError("zone and zone_mm go together; give both or neither")
        if self.window_mm and not self.adds_up:
            raise ValueError(f"window_mm goes with count and the sums, not with {self.measure}")

    @property
    def adds_up(self) -> bool:
        """Whether the measure is a count or a sum, which a window can confine and several faces can share."""
        return self.measure == "count" or self.measure.startswith("sum")

    @property
    def unit(self) -> str:
        """The unit of the measure: "mm", "mm2", or "" for a number of defects."""
        if self.measure in ("count", "cluster"):
            return ""
        return "mm2" if self.measure.endswith("area") else "mm"


def _check_amount(key: str, written: Written | None, unit: str) -> None:
    if written is None:
        return
    try:
        basis = parse_amount(written).basis
    except ValueError as error:
        raise ValueError(f"{key} is {error}") from None
    if unit and basis and (basis == "area") != (unit == "mm2"):
        raise ValueError(f"{key} is in {unit} here, so it cannot be a share of the {basis}")


class Grade(_RulesTable, frozen=True, kw_only=True):
    """A quality grade, and the limits that a piece must hold to get it."""

    name: Name
    accept: bool
    allow: Names = ()  # classes of which any amount is fine
    limits: Annotated[tuple[Limit, ...], Meta(max_length=MAX_LIMITS)] = field(default=(), name="limit")


class Rules(_RulesTable, frozen=True, kw_only=True):
    """A whole rules file. A piece gets the first grade whose limits all hold."""

    version: Literal[1, 2] = 1  # Faces count from 0 in version 1, and from 1 in version 2.
    title: Annotated[str, Meta(max_length=200)] = ""
    groups: Annotated[dict[Name, Names], Meta(max_length=256)] = field(default_factory=dict)
    ignore: Annotated[tuple[Ignore, ...], Meta(max_length=256)] = ()
    grades: Annotated[tuple[Grade, ...], Meta(max_length=MAX_GRADES)] = field(name="grade")  # the best first

    def __post_init__(self) -> None:
        names = [grade.name for grade in self.grades]
        if len(names) < 2 or self.grades[-1].limits or self.grades[-1].allow:
            raise ValueError("give two grades or more; the last takes all other pieces, so it has no limits")
        if self.grades[-1].accept:
            raise ValueError(f"the last grade, '{names[-1]}', takes any defect at all, so it needs accept = false")
        if NOT_INSPECTED in names or len(set(names)) < len(names):
            raise ValueError(f"each grade needs a name of its own, other than '{NOT_INSPECTED}'")
        accepts = [grade.accept for grade in self.grades]
        if accepts != sorted(accepts, reverse=True) or not accepts[0]:
            raise ValueError("list the grades from best to worst: one or more accepted ones, then the rejected")
        for group, members in self.groups.items():
            if not members or set(members) & set(self.groups):
                raise ValueError(f"the group '{group}' must list one class or more, and no group")
        for place, limit in self._placed_limits():
            if self.version > 1 and 0 in limit.faces:
                raise ValueError(f"{place} names face 0, but faces count from 1 in version {self.version}")

    def in_latest_version(self) -> "Rules":
        """Return the rules that mean the same in the latest version. A recipe stores them as they were written."""
        if self.version == LATEST_VERSION:
            return self

        def from_one(limit: Limit) -> Limit:
            return structs.replace(limit, faces=tuple(face + 1 for face in limit.faces))

        grades = tuple(structs.replace(grade, limits=tuple(map(from_one, grade.limits))) for grade in self.grades)
        return structs.replace(self, version=LATEST_VERSION, grades=grades)

    def missing_face(self, faces: int) -> str | None:
        """Name in words the first limit on a face that a piece of so many faces lacks, or return None."""
        for place, limit in self.in_latest_version()._placed_limits():
            if (face := max(limit.faces, default=0)) > faces:
                written = f" (written {face - 1}, as version 1 counts from 0)" if self.version == 1 else ""
                return f"the grading rules name face {face}{written} in {place}"
        return None

    def _placed_limits(self) -> Iterator[tuple[str, Limit]]:
        for grade in self.grades:
            for number, limit in enumerate(grade.limits, 1):
                yield f"limit {number} of grade '{grade.name}'", limit

    def members(self, names: tuple[str, ...]) -> frozenset[str]:
        """Return the classes that a list of classes and groups stands for."""
        return frozenset(member for name in names for member in self.groups.get(name, (name,)))

    def limits_before(self, grade: Grade) -> int:
        """Return the number of limits in all better grades. The PLC knows a limit by its count through the grades."""
        count = 0
        for other in self.grades:
            if other is grade:
                break
            count += len(other.limits)
        return count

    def unlisted_classes(self, grade: Grade, names: Sequence[str]) -> list[str]:
        """Return those of the classes that the grade says nothing about.

        A grade allows no defect of such a class, so that a newly painted class cannot pass unnoticed. A limit on
        every class lists all but MISSING, which passes only where it is named.
        """
        listed, lists_all = grade.allow, False
        for limit in grade.limits:
            lists_all |= not (limit.classes or limit.zone or limit.faces or limit.within_mm)
            listed += limit.classes
        members = self.members(listed)
        return [name for name in names if name not in members and (name == MISSING or not lists_all)]

    def named_classes(self) -> Iterator[tuple[str, str]]:
        """Yield each class name in the rules, and where it stands, such as "limit 2 of grade 'A'"."""
        places = [(members, f"the group '{group}'") for group, members in self.groups.items()]
        places += [(ignore.classes, f"ignore {n}") for n, ignore in enumerate(self.ignore, 1)]
        places += [(grade.allow, f"allow of grade '{grade.name}'") for grade in self.grades]
        places += [(limit.classes, place) for place, limit in self._placed_limits()]
        return ((name, place) for names, place in places for name in names if name not in self.groups)

    def rename_class(self, old: str, new: str) -> "Rules":
        """Return the same rules with a class under its new name."""

        def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(new if name == old else name for name in names))

        def with_renamed(table: _WithClasses) -> _WithClasses:
            return structs.replace(table, classes=renamed(table.classes))

        return structs.replace(
            self,
            groups={group: renamed(members) for group, members in self.groups.items()},
            ignore=tuple(map(with_renamed, self.ignore)),
            grades=tuple(
                structs.replace(grade, allow=renamed(grade.allow), limits=tuple(map(with_renamed, grade.limits)))
                for grade in self.grades
            ),
        )


_WithClasses = TypeVar("_WithClasses", Ignore, Limit)
