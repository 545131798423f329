"""Grading rules, as a mill writes them. The field names are the keys of the TOML file."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, field, structs

from oksa_fastpath.grading.limits import Limit, LimitRow
from oksa_fastpath.grading.rules_table import Millimetres, Name, Names, RulesTable
from oksa_fastpath.grading.stock import Cut, Nominal, Prices
from oksa_fastpath.result import MISSING, NOT_INSPECTED

LATEST_VERSION = 2
MAX_GRADES = 32
MAX_LIMITS = 200  # in one grade, with the rows

_NO_NOMINAL_SIZES = Nominal()


class Ignore(RulesTable, frozen=True, kw_only=True):
    """Defects that no limit sees. Without classes it covers the recipe's own, and without a size, any size."""

    classes: Names = ()
    below_mm: Millimetres | None = None
    below_mm2: Millimetres | None = None

    def __post_init__(self) -> None:
        self._store_floats("below_mm", "below_mm2")
        if not (self.classes or self.below_mm or self.below_mm2):
            raise ValueError("classes, below_mm or below_mm2 is needed, or every defect would be ignored")


class Grade(RulesTable, frozen=True, kw_only=True):
    """A quality grade, the limits that a piece must hold to get it, and its price."""

    name: Name
    accept: bool
    allow: Names = ()  # classes of which any amount is fine
    limits: Annotated[tuple[Limit, ...], Meta(max_length=MAX_LIMITS)] = field(default=(), name="limit")
    price_per_m: Prices | None = None
    price_per_m3: Prices | None = None

    def __post_init__(self) -> None:
        self._store_floats("price_per_m", "price_per_m3")
        if self.price_per_m is not None and self.price_per_m3 is not None:
            raise ValueError("price_per_m and price_per_m3 are both given; keep one")

    @property
    def prices(self) -> Prices | None:
        """The price in either unit, or the table of them by length."""
        return self.price_per_m3 if self.price_per_m is None else self.price_per_m


class Rules(RulesTable, frozen=True, kw_only=True):
    """A whole rules file. A piece gets the first grade whose limits all hold."""

    version: Literal[1, 2] = 1  # Faces count from 0 in version 1, and from 1 in version 2.
    title: Annotated[str, Meta(max_length=200)] = ""
    groups: Annotated[dict[Name, Names], Meta(max_length=256)] = field(default_factory=dict)
    ignore: Annotated[tuple[Ignore, ...], Meta(max_length=256)] = ()
    grades: Annotated[tuple[Grade, ...], Meta(max_length=MAX_GRADES)] = field(name="grade")  # the best first
    rows: Annotated[tuple[LimitRow, ...], Meta(max_length=MAX_LIMITS)] = field(default=(), name="limit")
    knot_classes: Names = ()  # Their size is the mean of their two diameters, and they are joined across the sides.
    nominal: Nominal = _NO_NOMINAL_SIZES
    cut: Cut | None = None

    def __post_init__(self) -> None:
        self._check_grades()
        self._check_prices()
        for group, members in self.groups.items():
            if not members or set(members) & set(self.groups):
                raise ValueError(f"the group '{group}' must list one class or more, and no group")
        for place, limit in self.placed_limits():
            if self.version > 1 and 0 in limit.faces:
                raise ValueError(f"{place} names face 0, but faces count from 1 in version {self.version}")
            if limit.joined and not self.knot_classes:
                raise ValueError(f"{place} is on {limit.joined} knots; name the classes to join in knot_classes")

    def __hash__(self) -> int:
        """Let what is worked out from the rules be cached by them. Their tables cannot be hashed."""
        return hash((self.title, len(self.grades)))

    def _check_grades(self) -> None:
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
        if max(len(grade.limits) for grade in self.grades) + len(self.rows) > MAX_LIMITS:
            raise ValueError(f"a grade has more than {MAX_LIMITS} limits, with those that are for every grade")
        for number, row in enumerate(self.rows, 1):
            for key, table in row.by_grade.items():
                if set(table) != set(names[:-1]):
                    raise ValueError(
                        f"limit[{number}].{key} names {', '.join(table) or 'no grade'}; "
                        f'give each of {", ".join(names[:-1])}, with "any" where there is no limit'
                    )

    def _check_prices(self) -> None:
        if self.cut is None:
            return
        if not any(grade.prices for grade in self.grades):
            raise ValueError("[cut] needs something to earn; give a grade price_per_m or price_per_m3")
        for grade in self.grades:
            if isinstance(grade.prices, dict) and (strays := grade.prices.keys() - set(self.cut.lengths_mm)):
                raise ValueError(f"grade '{grade.name}' has a price for {min(strays):g} mm, which cut.lengths_mm lacks")

    def in_latest_version(self) -> "Rules":
        """Return the rules that mean the same in the latest version. A recipe stores them as they were written."""
        if self.version == LATEST_VERSION:
            return self

        def from_one(limit: _AnyLimit) -> _AnyLimit:
            return structs.replace(
                limit, faces=tuple(each + 1 if isinstance(each, int) else each for each in limit.faces)
            )

        grades = tuple(structs.replace(grade, limits=tuple(map(from_one, grade.limits))) for grade in self.grades)
        return structs.replace(self, version=LATEST_VERSION, grades=grades, rows=tuple(map(from_one, self.rows)))

    def written_out(self) -> "Rules":
        """Return the rules as pieces are graded by them: in the latest version, with each row in every grade."""
        return _written_out(self)

    def placed_limits(self) -> Iterator[tuple[str, Limit]]:
        """Yield each limit as it is written, after where it stands, such as "limit 2 of grade 'A'"."""
        for grade in self.grades:
            for number, limit in enumerate(grade.limits, 1):
                yield f"limit {number} of grade '{grade.name}'", limit
        for number, row in enumerate(self.rows, 1):
            for grade in self.grades[:-1]:
                yield f"limit[{number}]", row.for_grade(grade.name)

    def members(self, names: tuple[str, ...]) -> frozenset[str]:
        """Return the classes that a list of classes and groups stands for."""
        return frozenset(member for name in names for member in self.groups.get(name, (name,)))

    def numbered_limits(self, grade_index: int) -> list[tuple[int, Limit]]:
        """Return a grade's limits, the rows last. They count from 1 through all grades, as the PLC knows them."""
        grades = self.written_out().grades
        first = 1 + sum(len(grade.limits) for grade in grades[:grade_index])
        return list(enumerate(grades[grade_index].limits, first))

    def unlisted_classes(self, grade: Grade, limits: Sequence[Limit], names: Sequence[str]) -> list[str]:
        """Return those of the classes that a grade says nothing about, where these of its limits apply.

        A grade allows no defect of such a class, so that a newly painted class cannot pass unnoticed. A limit on
        every class lists all but MISSING, which passes only where it is named.
        """
        listed, lists_all = grade.allow, False
        for limit in limits:
            confined = limit.classes or limit.zone or limit.faces or limit.within_mm or limit.joined
            lists_all |= not (confined or limit.of_piece)
            listed += limit.classes
        members = self.members(listed)
        return [name for name in names if name not in members and (name == MISSING or not lists_all)]

    def named_classes(self) -> Iterator[tuple[str, str]]:
        """Yield each class name in the rules, and where it stands."""
        places = [(members, f"the group '{group}'") for group, members in self.groups.items()]
        places.append((self.knot_classes, "knot_classes"))
        places += [(ignore.classes, f"ignore {n}") for n, ignore in enumerate(self.ignore, 1)]
        places += [(grade.allow, f"allow of grade '{grade.name}'") for grade in self.grades]
        places += [(limit.classes, place) for place, limit in self.placed_limits()]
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
            rows=tuple(map(with_renamed, self.rows)),
            knot_classes=renamed(self.knot_classes),
        )


@lru_cache(maxsize=16)
def _written_out(rules: Rules) -> Rules:
    rules = rules.in_latest_version()
    grades = [
        structs.replace(grade, limits=(*grade.limits, *(row.for_grade(grade.name) for row in rules.rows)))
        for grade in rules.grades[:-1]
    ]
    return structs.replace(rules, grades=(*grades, rules.grades[-1]), rows=())


_AnyLimit = TypeVar("_AnyLimit", Limit, LimitRow)
_WithClasses = TypeVar("_WithClasses", Ignore, Limit, LimitRow)
