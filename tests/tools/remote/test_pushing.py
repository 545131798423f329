"""Short runs of `oksa bench push`."""

import pytest

from oksa_tools.benchmarks.pushing import PushBenchmark


@pytest.fixture
def trial(tmp_path, recipe):
    return PushBenchmark(tmp_path, recipe, deadline_ms=60_000)


def test_pushes_to_a_running_line_harm_no_piece(trial):
    tally = trial.push_while_sorting(24)
    assert tally["pieces"] >= 24
    assert (tally["lost"], tally["late"], tally["misjudged"]) == (0, 0, 0)


def test_a_kill_during_a_push_leaves_the_old_or_the_new_revision_whole(trial):
    assert trial.kill_while_pushing(4)["broken"] == 0
