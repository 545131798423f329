"""The edits of the rules editor. Each result is checked as a rules file would be."""

import re
from typing import Annotated

import tomli_w
from msgspec import Meta

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Rules, parse_rules
from oksa_fastpath.grading.amounts import ANY, parse_amount
from oksa_fastpath.grading.limits import Measure
from oksa_tools.studio.edits import Edit
from oksa_tools.studio.painting import Painting
from oksa_tools.studio.rule_table import (
    BOUNDS,
    PRICE_KEYS,
    Table,
    TableRow,
    document_of,
    limit_rows,
    priced_lengths,
)

Typed = Annotated[str, Meta(max_length=1000)]  # what a person typed into a field


class SetRules(Edit, kw_only=True, tag="set rules"):
    """Replaces the rules with those in the text of a rules file."""

    text: str

    def apply(self, painting: Painting) -> Painting:
        grading = painting.recipe.grading.with_rules(parse_rules(self.text))
        return painting.replace(recipe=painting.recipe.replace(grading=grading))


class TableEdit(Edit, kw_only=True):
    """A change to one part of the rules."""

    def apply(self, painting: Painting) -> Painting:
        rules = painting.recipe.grading.rules
        document = document_of(rules)
        self.change(document, rules)
        return SetRules(text=tomli_w.dumps(document)).apply(painting)

    def change(self, document: Table, rules: Rules) -> None:
        """Change the document of these rules in place."""
        raise NotImplementedError


class SetBound(TableEdit, kw_only=True, tag="set bound"):
    """Sets one cell of a limit's row. An empty text takes a grade's own limit away."""

    row: str
    grade: str
    text: Typed

    def change(self, document: Table, rules: Rules) -> None:
        row, grade = _row(document, self.row), _grade(document["grade"][:-1], self.grade)
        if row.shared:
            if not self.text.strip():
                raise OksaError(f'this limit is for every grade; write a figure, or "{ANY}" for no limit')
            cells = {each.name: row.cell(each.name) for each in rules.grades[:-1]}
            row.shared[row.bound] = cells | {self.grade: _amount(self.text)}
        elif not self.text.strip():
            _remove_bound(document, row.own.get(self.grade, {}), row.bound)
        elif self.grade in row.own:
            row.own[self.grade][row.bound] = _amount(self.text)
        else:
            grade.setdefault("limit", []).append(row.definition | {row.bound: _amount(self.text)})


class SetLimit(TableEdit, kw_only=True, tag="set limit"):
    """Says what a row measures. Without `row`, it adds one that has `cells` as its figures, by grade."""

    row: str | None
    title: Typed
    measure: Measure
    classes: list[str]
    faces: list[int | str]
    sizes: dict[str, Typed]  # over_mm, window_mm and within_mm; an empty one is left out
    cells: dict[str, Typed] = {}  # noqa: RUF012

    def change(self, document: Table, rules: Rules) -> None:
        if self.row is None:
            bound = "min" if self.measure.startswith("piece") else "max"
            tables = [{bound: {grade: _amount(text) for grade, text in self.cells.items()}}]
            document.setdefault("limit", []).extend(tables)
        else:
            tables = _row(document, self.row).tables
        sizes = {key: text.strip() and _amount(text) for key, text in self.sizes.items()}
        keys = {"name": self.title.strip(), "measure": self.measure, "classes": self.classes, "faces": self.faces}
        for table in tables:
            _update(table, keys | sizes)


class RemoveLimit(TableEdit, kw_only=True, tag="remove limit"):
    """Takes a row out of every grade."""

    row: str

    def change(self, document: Table, rules: Rules) -> None:
        row = _row(document, self.row)
        for table in row.tables:
            _remove_bound(document, table, row.bound)


class SetPrice(TableEdit, kw_only=True, tag="set price"):
    """Sets a grade's price, at one length in mm or at all. An empty text means that it is not sold."""

    grade: str
    length: float | None
    text: Typed

    def change(self, document: Table, rules: Rules) -> None:
        grade = _grade(document["grade"], self.grade)
        key = next((key for each in (grade, *document["grade"]) for key in PRICE_KEYS if key in each), PRICE_KEYS[0])
        price: float | str | Table = self.text.strip() and _number(self.text)
        if self.length is not None:
            prices = rules.grades[document["grade"].index(grade)].prices
            by_length = prices if isinstance(prices, dict) else dict.fromkeys(priced_lengths(rules), prices)
            changed = by_length | {self.length: price}
            price = {str(length): each for length, each in sorted(changed.items()) if each not in (None, "")}
        _update(grade, {key: price})


class SetCut(TableEdit, kw_only=True, tag="set cut"):
    """Sets the keys of `[cut]`. Without lengths, nothing is cut. A length that is taken away takes its prices along."""

    lengths_mm: Typed
    max_parts: Typed
    kerf_mm: Typed
    end_trim_mm: Typed

    def change(self, document: Table, rules: Rules) -> None:
        lengths = [_number(word) for word in re.split(r"[\s,;]+", self.lengths_mm) if word]
        if not lengths:
            document.pop("cut", None)
            return
        texts = {key: getattr(self, key).strip() for key in ("max_parts", "kerf_mm", "end_trim_mm")}
        document["cut"] = {"lengths_mm": lengths} | {key: _number(text) for key, text in texts.items() if text}
        for grade in document["grade"]:
            for key in (key for key in PRICE_KEYS if isinstance(grade.get(key), dict)):
                _update(grade, {key: {mm: price for mm, price in grade[key].items() if float(mm) in lengths}})


RuleEdit = SetRules | SetBound | SetLimit | RemoveLimit | SetPrice | SetCut


def _row(document: Table, key: str) -> TableRow:
    for row in limit_rows(document):
        if row.key == key:
            return row
    raise OksaError("that limit was changed or removed in the meantime")


def _grade(grades: list[Table], name: str) -> Table:
    for grade in grades:
        if grade["name"] == name:
            return grade
    raise OksaError(f"there is no grade '{name}' that can take this")


def _remove_bound(document: Table, limit: Table, bound: str) -> None:
    """Take a bound out of a limit, and the limit out of the document if that was its only one."""
    limit.pop(bound, None)
    for owner in document, *document["grade"]:
        owner["limit"] = [each for each in owner.get("limit", ()) if each.keys() & BOUNDS]


def _update(table: Table, keys: Table) -> None:
    """Set these keys, and remove those whose new value is an empty text, list or table."""
    for key, value in keys.items():
        if value in ("", [], {}):
            table.pop(key, None)
        else:
            table[key] = value


def _amount(text: str) -> float | str:
    """Return a typed amount as a rules file has it: a plain figure as a number, and a share or "any" as text."""
    try:
        amount = parse_amount(text)
    except ValueError as error:
        raise OksaError(f"cannot read {error}") from None
    if amount.basis or text.strip().lower() == ANY:
        return text.strip()
    return int(amount.offset) if amount.offset % 1 == 0 else amount.offset


def _number(text: str) -> float:
    try:
        if not isinstance(number := _amount(text), str):
            return number
    except OksaError:
        pass
    raise OksaError(f"cannot read '{text}'; write a number, like 1500 or 4.10")
