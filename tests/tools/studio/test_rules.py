"""The rules editor: its edits, and the page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import default_grading, format_rules, load_rules, parse_rules
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.painting import Painting
from oksa_tools.studio.rule_edits import RemoveLimit, SetBound, SetCut, SetLimit, SetPrice, SetRules
from oksa_tools.studio.rule_table import document_of, limit_rows

ROOT = Path(__file__).parents[3]
EXAMPLES = [*sorted((ROOT / "config/rules").glob("*.toml")), ROOT / "tools/oksa_tools/demo/rules.toml"]
RULES = """
    cut = { lengths_mm = [50, 100], kerf_mm = 2, max_parts = 2 }
    limit = [
        { name = "all", measure = "count", max = 9 },
        { measure = "piece_width", min = 1, max = { A = 500, B = "any" } },
    ]
    [[grade]]
    name = "A"
    accept = true
    price_per_m = { 100 = 40 }
    limit = [{ classes = ["crack"], measure = "sum_length", max = 0, faces = [0], hard = false }]
    [[grade]]
    name = "B"
    accept = true
    price_per_m = 10
    [[grade]]
    name = "out"
    accept = false"""


@pytest.fixture
def edited(recipe):
    """`edited(edit, ...)`: RULES after these edits. A `row` is given by its place in the table."""

    def run(*edits):
        painting = SetRules(text=RULES).apply(Painting.of(recipe))
        for edit in edits:
            if isinstance(getattr(edit, "row", None), int):
                edit.row = limit_rows(document_of(painting.recipe.grading.rules))[edit.row].key
            painting = edit.apply(painting)
        return painting.recipe.grading.rules.in_latest_version()

    return run


def cells(rules):
    return [[row.cell(grade.name) for grade in rules.grades[:-1]] for row in limit_rows(document_of(rules))]


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_the_table_holds_every_bound_of_an_example(file):
    rules = load_rules(file)
    for column, grade in enumerate(rules.written_out().grades[:-1]):
        bounds = [bound for limit in grade.limits for bound in (limit.min, limit.max) if bound is not None]
        shown = [row[column] for row in cells(rules) if row[column] is not None]
        assert sorted(map(str, bounds)) == sorted(str(each if isinstance(each, str) else float(each)) for each in shown)


def test_like_limits_of_several_grades_share_a_row():
    assert cells(default_grading().rules) == [[0, None, None], [0, 0, 0], [None, 25, 60], [None, 4, 10]]


def test_a_cell_changes_only_itself(edited):
    assert cells(edited()) == [[0, None], [9, 9], [1, 1], [500, "any"]]
    rules = edited(
        SetBound(row=0, grade="B", text="10% of length"),
        SetBound(row=1, grade="A", text=" 2 "),
        SetBound(row=2, grade="B", text="2,5 mm"),
        SetBound(row=0, grade="A", text=""),
    )
    assert cells(rules) == [[None, "10% of length"], [2, 9], [1, 2.5], [500, "any"]]
    [moved] = rules.grades[1].limits
    assert (moved.faces, moved.hard) == ((1,), False)  # Version 1's face 0 is still the first.
    assert edited(SetBound(row=3, grade="A", text="500")) == edited()


def test_a_limit_is_added_changed_and_removed(edited):
    keys = {"measure": "count", "classes": ["resin"], "faces": ["best"], "sizes": {"window_mm": "width", "over_mm": ""}}
    added = SetLimit(row=None, title="pitch", cells={"A": "0", "B": "any"}, **keys)
    rules = edited(added, SetLimit(row=0, title="", **keys), RemoveLimit(row=2), RemoveLimit(row=1))
    assert cells(rules) == [[0, None], [500, "any"], [0, "any"]]
    own, _, new = rules.written_out().grades[0].limits
    assert (own.classes, own.window_mm, own.hard, new.name, new.faces) == (
        ("resin",),
        "width",
        False,
        "pitch",
        ("best",),
    )


def test_prices_and_the_saw(edited):
    rules = edited(SetPrice(grade="A", length=50, text="30,5"), SetPrice(grade="B", length=100, text=""))
    assert [grade.prices for grade in rules.grades] == [{50: 30.5, 100: 40}, {50: 10}, None]
    rules = edited(SetCut(lengths_mm="50, 75", max_parts="", kerf_mm="", end_trim_mm="3"))
    assert (rules.cut.lengths_mm, rules.cut.max_parts, rules.cut.end_trim_mm) == ((50, 75), 1, 3)
    assert [grade.prices for grade in rules.grades] == [None, 10, None]
    assert edited(SetCut(lengths_mm=" ", max_parts="2", kerf_mm="", end_trim_mm="")).cut is None


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (SetBound(row=1, grade="A", text=""), 'or "any"'),
        (SetBound(row=0, grade="A", text="1,500"), "thousands or decimals"),
        (SetBound(row=0, grade="A", text="2% of area"), "cannot be a share of the area"),
        (SetBound(row=0, grade="out", text="1"), "no grade 'out'"),
        (SetBound(row="gone", grade="A", text="1"), "in the meantime"),
        (SetPrice(grade="A", length=None, text="any"), "write a number"),
        (SetPrice(grade="A", length=None, text="9" * 999), "price_per_m"),
        (SetCut(lengths_mm="50 100", max_parts="2", kerf_mm="", end_trim_mm=""), "kerf_mm is missing"),
        (SetRules(text=RULES.replace("crack", "krack")), "did you mean 'crack'"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edited, edit, words):
    with pytest.raises(OksaError, match=words):
        edited(edit)


def test_the_pieces_follow_each_change_and_a_draft_keeps_it(visit, workbench, address, path, boards_folder, tmp_path):
    def expect_value(text):
        recipe = workbench.saved.replace(grading=workbench.saved.grading.with_rules(parse_rules(text)))
        value = sum(Inspector(recipe).inspect(board.pixels).value for board in workbench.images.held.values())
        expect(page.locator(".total strong")).to_have_text(f"{value:.2f}")
        return value

    def type_into(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Tab")

    painter = visit(address).settle()
    page, stricter = painter.page, RULES.replace("max = 9", "max = { A = 1, B = 9 }")
    painter.button("Rules").click()
    expect(page.locator(".outcomes")).to_contain_text("0 of 24 pieces change")
    (tmp_path / "rules.toml").write_text(RULES)
    page.locator("input[type=file]").set_input_files(tmp_path / "rules.toml")
    lenient = expect_value(RULES)
    type_into("all in A", "1")
    assert 0 < expect_value(stricter) < lenient
    expect(page.get_by_label("all in B")).to_be_focused()

    type_into("all in B", "<b>")
    expect(page.get_by_role("alert")).to_contain_text("Not applied: cannot read '<b>'")
    painter.button("Undo").click()
    expect_value(RULES)
    expect(page.get_by_label("all in B")).to_have_value("9")

    painter.button("Add a limit").click()
    for label, text in ("Name", "small"), ("A", "20"), ("B", "any"):
        type_into(label, text)
    painter.button("Add").click()
    expect(page.get_by_label("small in A")).to_have_value("20")

    painter.button("Text").click()
    text = page.get_by_label("Rules as text")
    expect(text).to_have_value(format_rules(workbench.painting.recipe.grading.rules))
    text.fill(stricter.replace("kerf_mm", "kerf"))
    expect(page.get_by_role("alert")).to_contain_text("kerf")
    text.fill(stricter)
    expect_value(stricter)
    expect(page.get_by_role("alert")).to_be_hidden()

    page.close()
    workbench.close()
    assert Recipe.load(path).grading.rules != parse_rules(stricter)
    reopened = open_workbench(path, boards_folder, None)
    reopened.close()
    assert reopened.painting.recipe.grading.rules.in_latest_version() == parse_rules(stricter).in_latest_version()
