import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.processes.recorder import writer
from oksa_daemon.records import schema
from oksa_daemon.records.reader import Records
from oksa_daemon.records.record import Query, Scope
from oksa_daemon.records.store import GB, RecordStore
from oksa_daemon.records.summary import PieceCounts, Tally
from oksa_fastpath import OksaError
from oksa_tools.remote.source import pages
from tests.daemon.records.samples import START, late, record_of
from tests.waiting import eventually


def store_in(folder, **settings):
    return closing(RecordStore(folder, RecordsSettings(**{"keep_free_gb": 0} | settings)))


def kept(folder):
    return sorted(int(path.name.split("-")[0]) for path in schema.image_folder(folder).iterdir())


def test_records_come_back_as_they_were(tmp_path):
    records = [record_of(1), record_of(2, 10, 70, cameras=2), late(3)]
    with store_in(tmp_path) as store:
        store.add(records)
        assert Records(tmp_path).pieces(Query(oldest_first=True)) == records
    assert [(row.grade, row.defects) for row in Records(tmp_path).rows(Query(count=2))] == [
        ("not inspected", {}),
        ("reject", {"knot": 4}),
    ]


def test_queries_pick_and_page(tmp_path):
    records = [record_of(piece, cameras=2) for piece in range(1, 251)]
    with store_in(tmp_path) as store:
        store.add(records)
        for piece, face in (7, 0), (7, 1), (8, 1):
            store.add_image(records[piece - 1], face, "sampled", b"png")

    def pieces(**query):
        return [record.piece for record in pages(Records(tmp_path).pieces, Query(count=7, **query))]

    assert pieces() == list(range(250, 0, -1))
    assert pieces(oldest_first=True, since=START + 10, until=START + 31) == list(range(10, 31))
    assert pieces(since=START + 240.5) == list(range(250, 240, -1))
    assert pieces(until=START + 3) == [2, 1]
    assert pieces(since=START + 999) == pieces(until=START) == []
    assert pieces(plc_id=42) == [242, 142, 42]
    assert pieces(boot=1, piece=9) == [9]
    assert pieces(with_images=True) == [7]


def test_a_period_is_found_after_the_clock_was_set_back(tmp_path):
    times = [5, 6, 7, 1, 2, 6, 9]
    with store_in(tmp_path) as store:
        store.add([record_of(piece, time=time) for piece, time in enumerate(times, 1)])
    query = Query(count=2, oldest_first=True, since=2, until=7)
    assert [row.piece for row in pages(Records(tmp_path).rows, query)] == [1, 2, 5, 6]


def test_a_summary_counts_each_piece_once(tmp_path):
    forced = record_of(9, outcome="forced", latency_ms=None)
    records = [record_of(1), record_of(2, 10), record_of(3, 10, 12), record_of(4, 70, name="crack"), late(5), forced]
    with store_in(tmp_path) as store:
        store.add([*records, record_of(1, boot=2, time=START + 600, latency_ms=7.0)])
        store.add_alarm(START + 3, "disk_low", True, "full")
    summary = Records(tmp_path).summary(Scope())
    assert (summary.total, summary.forced, summary.unrecorded) == (Tally(4, 1, 1, 15, 2.25), 1, 3)
    assert summary.grades == [("A", True, 2), ("B", True, 2), ("reject", False, 1)]
    assert summary.downgrades == [("count of defects", "B", 2), ("largest size of defects", "reject", 1)]
    assert summary.uninspected == [("late", "too late", 1)]
    assert summary.defects == [("knot", 3, 2), ("crack", 1, 1)]
    assert summary.timeline == {START: PieceCounts(3, 1, 1), START + 600: PieceCounts(1, 0, 0)}
    assert (summary.mean_latency_ms, summary.max_latency_ms) == (3.0, 7.0)
    assert summary.alarms == [(START + 3, "disk_low", True, "full")]
    assert Records(tmp_path).summary(Scope(since=START + 2, until=START + 4)).total.pieces == 2
    assert Records(tmp_path).summary(Scope(since=0, until=1)).first is None


@given(st.lists(st.tuples(st.sampled_from(["sampled", "rejected", "uncertain"]), st.integers(1, 1200)), max_size=12))
def test_images_never_exceed_their_budget(tmp_path_factory, images):
    folder = tmp_path_factory.mktemp("state")
    with store_in(folder, images_gb=1000 / GB) as store:
        for piece, (kind, size) in enumerate(images):
            store.add([record := record_of(piece)])
            assert store.add_image(record, 0, kind, bytes(size)) == (size <= 1000)
            assert store.image_bytes == sum(path.stat().st_size for path in (folder / "images").iterdir()) <= 1000


def test_rejects_do_not_crowd_out_all_good_pieces(tmp_path):
    records = [record_of(piece) for piece in range(1, 41)]
    with store_in(tmp_path, images_gb=800 / GB) as store:
        store.add(records)
        for record in records:
            store.add_image(record, 0, "sampled" if record.id <= 20 else "rejected", bytes(100))
    assert kept(tmp_path) == [19, 20, *range(35, 41)]


def test_downgraded_pieces_crowd_out_neither_rejects_nor_overruled_ones(tmp_path):
    records = [record_of(piece) for piece in range(1, 41)]
    with store_in(tmp_path, images_gb=800 / GB) as store:
        store.add(records)
        for record in records:
            store.add_image(record, 0, "rejected" if record.id <= 2 else "downgraded", bytes(100))
            if record.id == 5:
                store.mark_overruled(3)
                assert store.add_image(records[3], 0, "overruled", bytes(100))  # it had been on its way already
        assert store.image_bytes == 800
    assert kept(tmp_path) == [1, 2, 3, 4, 37, 38, 39, 40]


def test_images_give_way_when_the_disk_fills(tmp_path, monkeypatch):
    records, others = [record_of(piece) for piece in range(1, 6)], [0]
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=1000 - others[0] - 100 * len(kept(tmp_path)))
    )
    with store_in(tmp_path, keep_free_gb=600 / GB) as store:
        store.add(records)
        for record in records:
            store.add_image(record, 0, "rejected", bytes(100))
        assert kept(tmp_path) == [2, 3, 4, 5]
        others[0] = 300
        store.trim()
        assert kept(tmp_path) == [5]


def test_the_oldest_records_go_with_their_images(tmp_path):
    with store_in(tmp_path, database_gb=0.001) as store:
        for start in range(0, 6000, 500):
            store.add(records := [record_of(start + piece, 10, 20) for piece in range(1, 501)])
            store.add_image(records[0], 0, "rejected", b"png")
            store.trim()
    left = [row.piece for row in pages(Records(tmp_path).rows, Query(count=2000, oldest_first=True))]
    assert 300 < len(left) < 2000 and left == list(range(left[0], 6001))
    assert kept(tmp_path) == [piece for piece in left if piece % 500 == 1]
    assert schema.database_path(tmp_path).stat().st_size < 2_000_000
    with closing(sqlite3.connect(schema.database_path(tmp_path))) as database:
        assert database.execute("SELECT min(id), count(*) FROM defects").fetchone() == (left[0], 2 * len(left))


def test_images_torn_by_a_power_cut_are_dropped_at_the_start(tmp_path):
    with store_in(tmp_path) as store:
        store.add(records := [record_of(piece) for piece in (1, 2, 3)])
        for record in records:
            store.add_image(record, 0, "rejected", b"whole")
    schema.image_path(tmp_path, 1, 0).write_bytes(b"wh")
    schema.image_path(tmp_path, 2, 0).rename(schema.image_path(tmp_path, 9, 0))
    with store_in(tmp_path) as store:
        assert (store.image_bytes, kept(tmp_path)) == (5, [3])
    assert [record.piece for record in Records(tmp_path).pieces(Query(with_images=True))] == [3]


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(schema.database_path(tmp_path))) as database:
        database.execute("PRAGMA user_version = 99")
    for attempt in lambda: store_in(tmp_path), lambda: Records(tmp_path).pieces(Query()):
        with pytest.raises(OksaError, match="format 99 is not known here"):
            attempt()


def test_the_writer_counts_losses_and_recovers_once_a_damaged_database_is_moved(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "REOPEN_SECONDS", 0)
    schema.database_path(tmp_path).write_bytes(b"damaged" * 1000)
    disk = writer.RecordWriter(tmp_path, RecordsSettings())
    disk.add(record_of(1))
    eventually(lambda: disk.records_lost)
    assert "not a database" in disk.failure
    schema.database_path(tmp_path).rename(tmp_path / "damaged")
    disk.add(record_of(2))
    disk.close(60)
    assert disk.records_lost == 1
    assert Records(tmp_path).pieces(Query()) == [structs.replace(record_of(2), id=1)]
