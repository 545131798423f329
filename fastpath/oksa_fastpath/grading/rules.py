"""Grading rules, as a mill writes them. The field names are the keys of the TOML file."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, field, structs

from oksa_fastpath.grading.amounts import parse_amount
from oksa_fastpath.result import NOT_INSPECTED

MAX_GRADES = 32
MAX_LIMITS = 200  # in one grade

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Names = Annotated[tuple[Name, ...], Meta(max_length=256)]
Written = float | Annotated[str, Meta(max_length=64)]
Millimetres = Annotated[float, Meta(gt=0, le=1e9)]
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


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    def _store_floats(self, *names: str) -> None:
        """25 is read back as 25.0, and a recipe's revision must not change by saving it."""
        for name in names:
            if isinstance(value := getattr(self, name), int):
                structs.force_setattr(self, name, float(value))


class Ignore(_Table, frozen=True, kw_only=True):
    """Defects that no limit sees. With no classes it means all but `unknown`; with no size, any size."""

    classes: Names = ()
    below_mm: Millimetres | None = None
    below_mm2: Millimetres | None = None

    def __post_init__(self) -> None:
        self._store_floats("below_mm", "below_mm2")
        if not (self.classes or self.below_mm or self.below_mm2):
            raise ValueError("classes, below_mm or below_mm2 is needed, or every defect would be ignored")


class Limit(_Table, frozen=True, kw_only=True):
    name: Annotated[str, Meta(max_length=120)] = ""
    classes: Names = ()  # and groups; none means every class
    measure: Measure
    max: Written
    over_mm: Written | None = None  # only defects of a larger size
    window_mm: Millimetres | None = None
    within_mm: Millimetres | None = None
    zone: Literal["ends", "edges", "between_ends", "between_edges"] | None = None
    zone_mm: Written | None = None
    faces: tuple[Annotated[int, Meta(ge=0, le=255)], ...] = ()  # none means every face
    per_face: bool = False
    hard: bool = True  # the learned decision cannot waive it

    def __post_init__(self) -> None:
        self._store_floats("max", "over_mm", "window_mm", "within_mm", "zone_mm")
        for key in "max", "over_mm", "zone_mm":
            try:
                basis = None if (written := getattr(self, key)) is None else parse_amount(written).basis
            except ValueError as error:
                raise ValueError(f"{key} is {error}") from None
            unit = self.unit if key == "max" else "mm"
            if unit and basis and (basis == "area") != (unit == "mm2"):
                raise ValueError(f"{key} is in {unit} here, so it cannot be a share of the {basis}")
        if (self.measure == "cluster") != (self.within_mm is not None):
            raise ValueError("within_mm and measure = 'cluster' go together; give both or neither")
        if (self.zone is None) != (self.zone_mm is None):
            raise ValueError("zone and zone_mm go together; give both or neither")
        if self.window_mm and not self.adds_up:
            raise ValueError(f"window_mm goes with count and the sums, not with {self.measure}")

    @property
    def adds_up(self) -> bool:
        return self.measure == "count" or self.measure.startswith("sum")

    @property
    def unit(self) -> str:
        return "" if "_" not in self.measure else "mm2" if self.measure.endswith("area") else "mm"


class Grade(_Table, frozen=True, kw_only=True):
    name: Name
    accept: bool
    allow: Names = ()  # classes of which any amount is fine
    limits: Annotated[tuple[Limit, ...], Meta(max_length=MAX_LIMITS)] = field(default=(), name="limit")


class Rules(_Table, frozen=True, kw_only=True):
    version: Literal[1] = 1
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

    def members(self, names: tuple[str, ...]) -> frozenset[str]:
        """The classes that a list of classes and groups stands for."""
        return frozenset(member for name in names for member in self.groups.get(name, (name,)))

    def named_classes(self) -> Iterator[tuple[str, str]]:
        """Each class name in the rules, and where it stands."""
        places = [(members, f"the group '{group}'") for group, members in self.groups.items()]
        places += [(ignore.classes, f"ignore {n}") for n, ignore in enumerate(self.ignore, 1)]
        for grade in self.grades:
            places.append((grade.allow, f"allow of grade '{grade.name}'"))
            places += [(limit.classes, f"limit {n} of grade '{grade.name}'") for n, limit in enumerate(grade.limits, 1)]
        return ((name, place) for names, place in places for name in names if name not in self.groups)

    def rename_class(self, old: str, new: str) -> "Rules":
        def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(new if name == old else name for name in names))

        def with_renamed(table: _Classed) -> _Classed:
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


_Classed = TypeVar("_Classed", Ignore, Limit)
