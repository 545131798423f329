import csv
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from oksa_daemon.archive import Archive
from oksa_daemon.records.record import Query, Scope
from oksa_fastpath import OksaError
from oksa_tools.reports.limits import rank_limits
from oksa_tools.reports.piece import recall_piece
from oksa_tools.reports.piece_picture import draw_recalled
from tests.tools.reports.conftest import RULES


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_order_and_product_is_counted_apart(shift):
    summary = Archive(shift.state).summary(Scope())
    assert [
        (each.order, each.recipe_name, each.total.pieces, each.total.value, each.total.overruled)
        for each in summary.orders
    ] == [("=A1", "pine", 7, 16 + 6 * 4, 1), ("7", "spruce", 2, 20, 1)]
    pine = summary.products[0]
    assert [(name, tally.pieces, tally.overruled) for name, _, tally in pine.grades] == [("A", 1, 1), ("B", 6, 0)]
    assert [(part.grade, part.length_mm, part.parts) for part in pine.parts] == [("A", 4000, 1), ("B", 4000, 6)]
    assert (pine.total.volume_m3, pine.total.mean_width_mm) == pytest.approx((7 * 4 * 0.1 * 0.05, 100.4))
    assert summary.overrules == [("A", "B", 1), ("B", "A", 1)]


@pytest.mark.parametrize(
    ("scope", "pieces"),
    [({"order": "=a1"}, 7), ({"product": "2"}, 2), ({"product": "PINE"}, 7), ({"order": "7", "product": "1"}, 0)],
)
def test_a_scope_picks_the_same_pieces_everywhere(shift, scope, pieces):
    archive, scope = Archive(shift.state), Scope(**scope)
    summary = archive.summary(scope)
    assert summary.total.pieces == len(archive.rows(Query.of(scope, 99))) == len(archive.sample(scope, 99)) == pieces
    assert (summary.unrecorded, summary.total.overruled) == (0, bool(pieces))


def test_a_limit_is_blamed_only_for_what_lifting_it_would_recover(shift):
    archive, scope = Archive(shift.state), Scope(product="pine")
    ranking = rank_limits(archive, scope, 7, 100)
    assert [(limit.rule, limit.pieces, limit.gain) for limit in ranking.limits] == [("cracks", 2, 24), ("knots", 1, 12)]
    assert ranking.several == 3 and archive.summary(scope).downgrades[0] == ("knots", "B", 4)
    sampled = rank_limits(archive, scope, 7, 2)
    assert (sampled.examined, sampled.graded) == (2, 7)
    assert sum(limit.pieces for limit in sampled.limits) + sampled.several in (3.5, 7)


def test_the_files_give_sizes_value_overrules_and_each_defects_place(oksa, shift, tmp_path):
    files = "-o", tmp_path / "r.csv", "-o", tmp_path / "r.html", "--defects", tmp_path / "d.csv"
    text = oksa("report", "-s", shift.file, *files).stdout
    assert re.search(r"=A1 +1 pine +7 +100.0 % +28.0 +100.4 +0.140 +40.00 +1\n", text)
    assert all(
        title in text and title in (tmp_path / "r.html").read_text() for title in ("product 2 spruce", "lifting")
    )
    pieces, defects = rows_of(tmp_path / "r.csv"), rows_of(tmp_path / "d.csv")
    names = (
        "order",
        "recipe_name",
        "length_mm",
        "width_mm",
        "thickness_mm",
        "volume_m3",
        "value",
        "overrule",
        "operator",
    )
    assert [pieces[0][name] for name in names] == ["'=A1", "pine", "4000.4", "100.4", "50", "0.02", "16", "B", "ben"]
    assert pieces[1]["overrule"] == ""  # she only confirmed it
    assert len(defects) == sum(int(piece["defects"]) for piece in pieces) == 11
    assert [defects[1][name] for name in ("record", "class", "start_mm", "length_mm")] == ["2", "crack", "1900", "200"]


def test_the_manuals_sql_runs(shift):
    manual = (Path(__file__).parents[3] / "docs/records.md").read_text()
    with closing(sqlite3.connect(shift.state / "records.sqlite")) as database:
        rows = database.execute(re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1].replace("A-1042", "7")).fetchall()
    assert rows == [(9, "B", "crack", 1900, 200)]


def test_show_tells_every_broken_limit_and_what_the_next_grade_would_have_paid(oksa, shift, tmp_path):
    text = oksa("show", 2, "-s", shift.file, "-o", tmp_path / "piece.png").stdout
    for said in "would have paid 16.00 (+12.00)", "knots: 30 mm, limit 20 mm (1990 to 2020 mm)", "cracks: 200 mm":
        assert said in text
    assert "anna confirms it" in text and Image.open(tmp_path / "piece.png").height > 4000
    last = json.loads(oksa("show", "-s", shift.file, "--json").stdout)
    assert (last["record"], last["order"], last["verdicts"][0]["overrules"]) == (9, "7", True)
    assert [cause["rule"] for cause in last["why"]["missed"][0]["causes"]] == ["knots", "cracks"]
    assert "no piece with the PLC id 77 is on record" in oksa("show", 77, "-s", shift.file, check=False).stderr


def test_a_piece_whose_revision_is_gone_is_still_told(shift, tmp_path):
    (tmp_path / "records.sqlite").write_bytes((shift.state / "records.sqlite").read_bytes())
    piece = recall_piece(Archive(tmp_path), Query(id=2), with_images=True)
    assert (piece.record.result.grade, piece.why, piece.verdicts) == ("B", None, [])
    with pytest.raises(OksaError, match="no longer holds revision"):
        draw_recalled(piece)


def test_a_replay_gives_the_change_in_value_of_new_prices_and_rules(oksa, shift, tmp_path):
    def replay(rules, *options, **settings):
        (tmp_path / "rules.toml").write_text(rules)
        return oksa("replay", tmp_path / "rules.toml", "-s", shift.file, *options, **settings)

    text = replay(RULES.replace("price_per_m = 4", "price_per_m = 5")).stdout
    assert "Product 1 pine: 0 of 7" in text and "40.00 would be 44.00: +4.00, +10.0 %" in text and "->" not in text
    lines = map(
        json.loads, replay(RULES.replace("max = 20", "max = 40"), "--order", "=A1", "--json").stdout.splitlines()
    )
    assert [line["value_change"] for line in lines] == [0, 0, 12, 0, 0, 0, 0]
    assert "no such class" in replay(RULES.replace("live_knot", "oksa"), check=False).stderr
