"""Rules as the table that a standard prints: a row for each limit and price, and a column for each grade.

A document is a rules file as plain tables, which the editor's edits change in place.
"""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from msgspec import json

from oksa_fastpath.grading import Rules, format_rules
from oksa_fastpath.storage import content_hash

Table = dict[str, Any]
BOUNDS = "min", "max"
PRICE_KEYS = "price_per_m", "price_per_m3"


def document_of(rules: Rules) -> Table:
    """Return the rules as the tables of their file, in the latest version."""
    return tomllib.loads(format_rules(rules))


@dataclass
class TableRow:
    """The `min` or the `max` of one limit. Limits of several grades that measure the same thing share a row."""

    key: str  # It stays the same while the cells change.
    bound: str
    definition: Table  # the limit's keys, but for its bounds
    shared: Table | None = None  # the document's `[[limit]]`, if the row is one
    own: dict[str, Table] = field(default_factory=dict)  # or else each grade's `[[grade.limit]]`, where it has one

    @property
    def tables(self) -> list[Table]:
        """The document's tables that this row stands for."""
        return [self.shared] if self.shared else list(self.own.values())

    def cell(self, grade: str) -> float | str | None:
        """Return the bound in one grade, or None if that grade lacks the limit."""
        written = (self.shared or self.own.get(grade, {})).get(self.bound)
        return written[grade] if isinstance(written, dict) else written


def limit_rows(document: Table) -> list[TableRow]:
    """Return the rows of a document's limits. The grades' own come first, as they do in grading."""
    rows: dict[str, TableRow] = {}
    for grade, table in _limits(document):
        definition = {key: value for key, value in table.items() if key not in BOUNDS}
        for bound in (bound for bound in BOUNDS if bound in table):
            stem = content_hash(json.encode([grade is None, bound, definition], order="sorted"))
            keys = (f"{stem}-{twin}" for twin in count())
            key = next(key for key in keys if key not in rows or (grade and grade not in rows[key].own))
            row = rows.setdefault(key, TableRow(key, bound, definition))
            if grade is None:
                row.shared = table
            else:
                row.own[grade] = table
    return list(rows.values())


def priced_lengths(rules: Rules) -> list[float]:
    """Return the lengths in mm that get a row of prices each. There are none unless some price goes by length."""
    tables = [grade.prices for grade in rules.grades if isinstance(grade.prices, dict)]
    return sorted(set().union(*tables, rules.cut.lengths_mm if rules.cut else ())) if tables else []


def _limits(document: Table) -> Iterator[tuple[str | None, Table]]:
    for grade in document["grade"]:
        yield from ((grade["name"], table) for table in grade.get("limit", ()))
    yield from ((None, table) for table in document.get("limit", ()))
