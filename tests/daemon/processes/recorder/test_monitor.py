import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.config.records import AlarmSettings, RecordsSettings
from oksa_daemon.faults import Reason
from oksa_daemon.plc import errors
from oksa_daemon.processes.recorder.image_policy import KEEP_ALL_SECONDS, ImagePolicy
from oksa_daemon.processes.recorder.lighting import LightingMonitor
from oksa_daemon.processes.recorder.monitor import LineMonitor, MapSummary, misplaced_share
from oksa_daemon.records import alarms
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.images import list_images, read_image
from oksa_fastpath.result import Opinion
from tests.daemon.records.samples import sorted_piece

MAPS = MapSummary("d", "r", 3, np.full(4, 100))


class Rig:
    def __init__(self, folder, calibration=""):
        self.monitor = LineMonitor(AlarmSettings(window=10), LightingMonitor(folder / "lighting", 10), [calibration])
        self.changes = []
        self.alarms = alarms.AlarmState(lambda _, alarm, raised, text: self.changes.append((alarm, raised)))

    def after(self, count, *sizes_mm, maps=MAPS, **looks):
        for _ in range(count):
            self.monitor.observe(sorted_piece(*sizes_mm, **looks), maps, 0)
            self.monitor.update_alarms(self.alarms, 0)
        return [alarm.name for alarm in self.alarms.active]


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def test_a_burst_of_rejects_is_raised_once_and_clears_well_below_its_limit(rig):
    assert rig.after(5, 70) == []
    assert rig.after(1, 70) == ["reject_burst"]
    assert rig.after(5) == ["reject_burst"]
    assert rig.after(1) == []
    assert rig.after(20, 70, reason=Reason.FORCED) == []
    assert rig.changes == [("reject_burst", True), ("reject_burst", False)]


def test_a_lamp_that_fades_over_restarts_is_noticed_until_the_camera_is_calibrated(tmp_path, rig):
    assert rig.after(10) == rig.after(4, brightness=30) == []
    for level in 140, 130:
        assert Rig(tmp_path).after(10, brightness=level) == []
    assert Rig(tmp_path).after(10, brightness=125) == Rig(tmp_path).after(10, brightness=175) == ["lighting_drift"]
    assert Rig(tmp_path, calibration="new").after(10, brightness=125) == []


@pytest.mark.parametrize("strange", [{"nodes": [0] * 50}, {"unknown": 0.3}])
def test_material_that_does_not_fit_raises_an_alarm_that_new_maps_clear(rig, strange):
    assert rig.after(40) == []
    assert rig.after(10, **strange) == ["map_misfit"]
    assert rig.after(1, maps=MapSummary("new", "r", 3, np.full(4, 100))) == []


@given(st.integers(4, 1400), st.integers(200, 100_000))
def test_chance_alone_is_no_misfit(nodes, blocks):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.ones(nodes))
    assert misplaced_share(random.multinomial(blocks, shares), (shares * 1e8).astype(np.int32)) < 0.1


def test_a_lumber_map_fits_other_lumber_and_not_tiles(shared, lumber_recipe_file):
    inspector = Inspector(recipe := Recipe.load(lumber_recipe_file))

    def misfit(folder):
        nodes = np.concatenate(
            [inspector.inspect_face(read_image(path)).blocks.nodes.ravel() for path in list_images(folder)[:200]]
        )
        return misplaced_share(np.bincount(nodes[nodes >= 0], minlength=recipe.detection.nodes), recipe.detection.hits)

    assert misfit(shared / "data/lumber/test") < AlarmSettings().misfit < misfit(shared / "data/tiles/test")


def test_hits_count_both_maps_and_not_the_belt(rig):
    assert rig.monitor.hits() is None
    rig.after(3, 5, 5, nodes=[-1, 2, 2, 0])
    hits = rig.monitor.hits()
    assert (hits.pieces, hits.detection, hits.recognition) == (3, [3, 0, 6, 0], [3, 3, 0])
    rig.after(39, nodes=[1])
    assert rig.monitor.hits().detection == [1, 39, 2, 0]


def test_the_rate_falls_when_the_line_stops(rig):
    for second in range(100):
        rig.monitor.observe(sorted_piece(), MAPS, second)
        assert second < 1 or rig.monitor.pieces_per_minute(second) == 60
    assert (rig.monitor.pieces_per_minute(129), rig.monitor.pieces_per_minute(200)) == (30, 0)


def test_which_images_are_kept():
    image_policy, unsure = ImagePolicy(RecordsSettings(sample_every=3)), sorted_piece()
    unsure.result.learned = Opinion(accept=True, certainty=0.1, sorted=False)
    assert [image_policy.kind(piece, 0) for piece in (sorted_piece(70), unsure)] == ["rejected", "uncertain"]
    assert [image_policy.kind(sorted_piece(), 0) for _ in range(4)] == ["sampled", None, None, "sampled"]
    assert [image_policy.kind(sorted_piece(10), 0) for _ in range(6)] == ["downgraded"] * 6
    image_policy.keep_all(0)
    assert [image_policy.kind(sorted_piece(), now) for now in (1, KEEP_ALL_SECONDS + 1)] == ["sampled", None]


def test_downgraded_pieces_that_are_left_out_can_still_be_sampled():
    image_policy = ImagePolicy(RecordsSettings(downgraded_every=3, sample_every=2))
    assert [image_policy.kind(sorted_piece(10), 0) for _ in range(4)] == ["downgraded", "sampled", None, "downgraded"]


def test_the_manual_has_every_alarm_and_error_with_its_remedy():
    page = (Path(__file__).parents[4] / "docs/alarms.md").read_text()
    rows = {tuple(row.strip("| ").split(" | ")) for row in re.findall(r"^\|.*", page, re.MULTILINE)}
    assert {(f"`{alarm}`", alarms.REMEDIES[alarm]) for alarm in alarms.Alarm} <= {(row[0], row[-1]) for row in rows}
    assert {
        (str(code.value), f"`{code.name.lower()}`", errors.REMEDIES[code]) for code in errors.ErrorCode if code
    } <= rows
