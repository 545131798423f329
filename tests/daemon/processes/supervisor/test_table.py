import pytest
from hypothesis import given
from hypothesis import strategies as st

from oksa_daemon.processes.supervisor.process import restart_delay
from oksa_daemon.processes.supervisor.table import CorePlan, default_worker_count, plan_cores
from oksa_daemon.store.boots import BootCounter
from oksa_fastpath.errors import OksaError


@pytest.mark.parametrize(
    ("cores", "workers", "plan"),
    [
        (1, 1, CorePlan([0], 0, [0], [0])),
        (2, 1, CorePlan([1], 0, [0], [0])),
        (3, 1, CorePlan([2], 1, [1], [0])),
        (4, 1, CorePlan([3], 1, [2], [0])),
        (8, 2, CorePlan([7, 6], 4, [5], [0, 1, 2, 3])),
    ],
)
def test_the_plan_for_one_camera(cores, workers, plan):
    assert plan_cores(list(range(cores)), workers, 1) == plan


@given(st.sets(st.integers(0, 63), min_size=1).map(sorted), st.integers(1, 8), st.integers(1, 4))
def test_no_core_is_shared_when_there_are_enough(cores, workers, cameras):
    plan = plan_cores(cores, workers, cameras)
    used = [*plan.workers, plan.output, *plan.cameras, *plan.housekeeping]
    assert set(used) == set(cores) and plan.housekeeping
    assert len(used) == len(cores) or len(cores) < workers + cameras + 2


def test_a_spare_core_gives_one_more_worker_than_cameras():
    assert [default_worker_count(cores, cameras=2) for cores in range(1, 8)] == [1, 1, 2, 2, 2, 3, 3]


def test_restarts_slow_down_and_never_stop():
    assert [restart_delay(deaths) for deaths in (1, 2, 3, 4, 9, 10**9)] == [0, 0, 0.25, 0.5, 5, 5]


def test_a_damaged_boot_count_is_not_taken_for_zero(tmp_path):
    (tmp_path / "boots").write_text("oksa boots 2\n")
    with pytest.raises(OksaError, match="boots: damaged, or from a later Oksa"):
        BootCounter(tmp_path)
