import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from oksa_daemon.config.records import RecordsSettings
from oksa_daemon.records.store import RecordStore
from oksa_daemon.store.feedback import FeedbackStore, Verdict
from oksa_daemon.store.revisions import RevisionStore
from oksa_fastpath.grading import grade, parse_rules
from tests.daemon.records.samples import record_of
from tests.fastpath.grading.pieces import defect, face

RULES = """
version = 2
nominal = { thicknesses_mm = [50] }
cut = { lengths_mm = [2000, 4000] }

[[grade]]
name = "A"
accept = true
price_per_m = 4
limit = [
    { name = "knots", classes = ["live_knot"], measure = "largest_size", max = 20 },
    { name = "cracks", classes = ["crack"], measure = "sum_length", max = 50 },
]

[[grade]]
name = "B"
accept = true
price_per_m = 1
allow = ["live_knot", "crack"]

[[grade]]
name = "reject"
accept = false
"""
KNOT, CRACK = defect("live_knot", y=1990, width=30, length=30), defect("crack", y=1900, width=2, length=200)
# Clear; three that break both limits, of which the knots' is listed first; one with a knot alone; two with a crack
# that no part can avoid
BOARDS = [(), (KNOT, CRACK), (KNOT, CRACK), (KNOT, CRACK), (KNOT,), (CRACK,), (CRACK,)]


def verdict_on(record, operator, accept, grade=None):
    line = {"line_grade": record.result.grade, "line_accept": record.result.accept, "teaches": False}
    piece = {"record": record.id, "boot": record.boot, "piece": record.piece, "plc_id": record.plc_id}
    return Verdict(time=time.time(), operator=operator, accept=accept, grade=grade, confidence=1, **piece, **line)


@pytest.fixture(scope="session")
def shift(tmp_path_factory, recipe):
    """A stopped station that sorted BOARDS as order `=A1` of pine, and the first two again as order 7 of spruce."""
    folder = tmp_path_factory.mktemp("shift")
    priced = recipe.replace(grading=recipe.grading.with_rules(parse_rules(RULES, "rules")))
    RevisionStore(folder / "state").add(priced)
    records = []
    for number, defects in enumerate([*BOARDS, *BOARDS[:2]], 1):
        faces = [face(*defects, width=100.4, length=4000.4)]
        order, recipe_number, name = ("=A1", 1, "pine") if number <= len(BOARDS) else ("7", 2, "spruce")
        names = {"order": order, "recipe_number": recipe_number, "recipe_name": name, "nominal_thickness_mm": 50}
        records.append(record_of(number, result=grade(priced.grading, faces, priced.revision), faces=faces, **names))
    with closing(RecordStore(folder / "state", RecordsSettings())) as store:
        store.add(records)
    said = (0, "anna", False), (0, "ben", True, "B"), (1, "anna", True, "B"), (8, "anna", True, "A")
    for index, *words in said:
        FeedbackStore(folder / "state").add(verdict_on(records[index], *words), 1, [])
    (file := folder / "station.toml").write_text('recipe = "pine.oksa"\n[[camera]]\nsource = "generated"\n')
    return SimpleNamespace(file=file, state=folder / "state", records=records)
