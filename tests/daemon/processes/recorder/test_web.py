import csv
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from oksa_daemon.archive import Archive
from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.config.web import WebSettings
from oksa_daemon.processes.recorder.web import WebMonitor
from oksa_daemon.records.alarms import AlarmState
from oksa_daemon.records.record import Scope
from oksa_daemon.records.store import RecordStore
from oksa_fastpath.grading import grade
from oksa_tools.reports.coil import read_coil
from tests.daemon.records.samples import late, record_of
from tests.fastpath.grading.pieces import defect, face, lenient_grading

ROLLERS = WebSettings(rollers_mm={"pinch": 785, "work": 1885})


def length_of(piece, marks=(), **fields):
    """A metre of web at 1 mm a pixel. `marks` are (along, across) from the start of length 1."""
    start = 1000 * (piece - 1)
    own = [(round(along - start), across) for along, across in marks if start - 8 < along < start + 999.5]
    defects = [replace(defect("pit", x, y, 8, 8), bbox=(round(x), max(y, 0), 8, 8)) for y, x in own]
    faces = [face(*defects, width=1000, length=1000)]
    return record_of(piece, result=grade(lenient_grading(), faces, "0" * 16), faces=faces, **fields)


def alarms_over(metres, marks, settings=ROLLERS):
    """The alarm's text after each metre. A new coil begins at 8 m."""
    monitor, alarms, texts = WebMonitor(settings, 1000, None), AlarmState(lambda *_: None), []
    for piece in range(1, metres + 1):
        monitor.place(length_of(piece, marks, order=str(piece > 8)), 9 if piece > 8 else 0)
        monitor.update_alarm(alarms, 0)
        texts.append(alarms.active[0].text if alarms.active else None)
    return texts


def test_metres_count_from_the_orders_start_over_lost_records_and_restarts():
    monitor, starts = WebMonitor(ROLLERS, 500, None), []
    pieces = (
        (1, 1, None, 0),
        (1, 2, "a", 2),
        (1, 5, "a", 2),
        (2, 2, "a", 0),
        (2, 6, "b", 4),
        (2, 9, "b", 8),
        (3, 1, "c", 0),
    )
    for boot, piece, order, began in pieces:
        monitor.place(record := replace(late(piece), boot=boot, order=order), began)
        starts.append(record.stretch_m[0])
        monitor = WebMonitor(ROLLERS, 500, record)  # the recorder restarts too
    assert starts == [0, 0, 1.5, 2.5, 1, 0.5, 0]


def test_a_rollers_mark_raises_the_alarm_across_coils_and_clears_once_it_is_gone():
    texts = alarms_over(80, [(2500 + 1890 * turn, 300) for turn in range(12)])
    assert [metre for metre, text in enumerate(texts) if text] == list(range(10, 73))
    assert texts[40] == "pit every 1890 mm (roller work), 304 mm from the left edge of face 1, 12 times"
    assert not any(alarms_over(30, [(2500 + 1890 * turn, 300) for turn in range(12)], WebSettings(repeats=0)))


@given(st.integers(200, 4000), st.integers(0, 999))
def test_a_mark_that_is_often_missed_is_found_among_other_defects(period, seed):
    random, metres = np.random.default_rng(seed), 20 * period // 1000
    marks = [(period * turn + random.normal(0, 0.7), random.normal(300, 2)) for turn in range(20) if turn % 4 != 2]
    others = random.uniform(0, (1000 * metres, 990), (2 * metres, 2)).tolist()
    text = alarms_over(metres, marks + others)[-1]
    assert float(text.split()[2]) == pytest.approx(period, rel=0.01) and ";" not in text


@pytest.mark.parametrize(("per_metre", "width"), [(10, 990), (5, 10)])
def test_chance_raises_no_alarm(per_metre, width):
    marks = np.random.default_rng(0).uniform(0, (200_000, width), (200 * per_metre, 2)).tolist()
    assert not any(alarms_over(200, marks))


def test_a_coil_is_mapped_and_listed_with_each_defect_once(oksa, tmp_path):
    marks = [(2996 + 785 * turn, 300) for turn in range(20)]  # the first lies across a cut
    monitor = WebMonitor(ROLLERS, 1000, None)
    records = [length_of(piece, marks, order="$\\c7$" if piece > 1 else "c6") for piece in range(1, 25)]
    records[21] = replace(late(22), order=records[21].order)
    for record in records:
        monitor.place(record, min(record.piece, 2))
    with closing(RecordStore(tmp_path / "state", RecordsSettings())) as store:
        store.add(records)
    coil = read_coil(Archive(tmp_path / "state", ROLLERS), Scope())
    assert (coil.lengths[0][0], coil.lengths[20], len(coil.lengths)) == (0, (20, 21, "uninspected"), 23)
    assert [(mark.roller, mark.sightings) for mark in coil.repeats] == [("pinch", 20)]

    (tmp_path / "s.toml").write_text('recipe = "r"\n[[camera]]\nsource = "generated"\n')
    files = "-o", "coil.png", "-o", "coil.html", "--defects", "defects.csv"
    oksa("report", "-s", "s.toml", "--order", coil.order, *files, cwd=tmp_path)
    assert "every 785 mm" in (page := (tmp_path / "coil.html").read_text()) and "data:image/png" in page
    with (tmp_path / "defects.csv").open(encoding="utf-8-sig", newline="") as file:
        places = [float(row["running_m"]) for row in csv.DictReader(file)]
    assert places == pytest.approx([along / 1000 - 1 for along, _ in marks])
