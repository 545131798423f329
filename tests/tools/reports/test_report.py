import csv
import json
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.records.store import RecordStore
from oksa_fastpath import OksaError
from oksa_tools.reports.scope import parse_scope
from oksa_tools.reports.shares import share
from tests.daemon.records.samples import START, late, record_of

NASTY = '=1+1,"ä"; <script>$\\frac$'
NOW = datetime(2027, 1, 31, 12)


@pytest.fixture
def station_file(tmp_path):
    with closing(RecordStore(tmp_path / "state", RecordsSettings())) as store:
        store.add([record_of(1), record_of(2, 10, name=NASTY), record_of(3, 70, 5), late(4), record_of(6)])
    (file := tmp_path / "station.toml").write_text('name = "<b>mill"\nrecipe = "r"\n[[camera]]\nsource = "generated"\n')
    return file


def test_a_stopped_station_is_reported_from_its_disk(oksa, station_file, tmp_path):
    text = oksa("report", "-s", station_file, "-o", tmp_path / "r.HTML", "-o", tmp_path / "r.csv").stdout
    assert "3   60.0 %  Accepted" in text and "1 more pieces have no record" in text
    page = (tmp_path / "r.HTML").read_text()
    assert all(part in page for part in ("<svg", "60.0 %", "largest size of defects", "plc.deadline_ms", "&lt;script"))
    assert "<script" not in page and "<b>mill" not in page
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["grade"], row["knot"], row[f"'{NASTY}"]) for row in rows[:4]] == [
        ("A", "0", "0"),
        ("B", "0", "1"),
        ("reject", "2", "0"),
        ("not inspected", "0", "0"),
    ]


def test_a_period_and_semicolons(oksa, station_file, tmp_path):
    since, until = (datetime.fromtimestamp(START + second).isoformat(" ") for second in (2, 4))
    options = "--since", since, "--until", until, "--json", "--semicolons", "-o", tmp_path / "r.csv"
    summary = json.loads(oksa("report", "-s", station_file, *options).stdout)
    assert summary["total"].items() >= {"accepted": 1, "rejected": 1, "uninspected": 0, "length_m": 6}.items()
    assert [";2;" in line for line in (tmp_path / "r.csv").read_text().splitlines()] == [False, True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--until", "2001-01-01"], "no records in that period"),
        (["-o", "r.pdf"], "name it .html"),
        (["-o", "absent/r.csv"], "absent/r.csv: No such file"),
        (["-o", "r.csv", "--defects", "r.csv"], "need a file each"),
        (["-o", "coil.png"], "no running metre"),
        (["--order", "4711"], "order 4711: no records"),
    ],
)
def test_mistakes_are_named(oksa, station_file, tmp_path, options, message):
    assert message in oksa("report", "-s", station_file, *options, check=False, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("written", "since", "until"),
    [
        ("2027-01-30", (30, 0), (31, 0)),
        (" Yesterday ", (30, 0), (31, 0)),
        ("2027-01-30t06:00", (30, 6), (30, 6)),
        ("8h", (31, 4), (31, 4)),
        ("1,5 Days ago", (30, 0), (30, 0)),
        ("120 min", (31, 10), (31, 10)),
        ("3600s", (31, 11), (31, 11)),
    ],
)
def test_times_as_people_type_them(written, since, until):
    assert parse_scope(written, now=NOW).since == datetime(2027, 1, *since).timestamp()
    assert parse_scope(until=written, now=NOW).until == datetime(2027, 1, *until).timestamp()


@pytest.mark.parametrize("written", ["01/02/2027", "1.2.2027", "8", "2 months", "", "9999-12-31"])
def test_doubtful_times_are_refused(written):
    with pytest.raises(OksaError, match="write a date"):
        parse_scope(until=written, now=NOW)


@given(st.integers(1, 10**9), st.data())
def test_a_share_never_rounds_to_none_or_all(whole, data):
    part = data.draw(st.sampled_from([0, 1, whole - 1, whole]))
    assert (share(part, whole) == "0.0 %", share(part, whole) == "100.0 %") == (part == 0, part == whole)
