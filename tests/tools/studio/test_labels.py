from oksa_tools.datasets import Label
from oksa_tools.studio.labels import relabel

KNOT = Label("live_knot", (10, 10, 40, 40), (((10, 10), (50, 10), (30, 50)),))
CRACK = Label("crack", (100, 0, 5, 90))


def test_a_sample_renames_its_own_label_and_keeps_the_outline():
    assert relabel([KNOT, CRACK], [(12, 12, 40, 40)], "dead_knot") == [
        Label("dead_knot", KNOT.bbox, KNOT.polygons),
        CRACK,
    ]


def test_a_sample_on_no_label_gets_one():
    assert relabel([KNOT], [(200, 5, 9, 9)], "resin") == [KNOT, Label("resin", (200, 5, 9, 9))]


def test_sound_removes_a_label_and_adds_none():
    assert relabel([KNOT, CRACK], [KNOT.bbox, (200, 5, 9, 9)], "sound") == [CRACK]


def test_a_speck_within_a_large_label_changes_nothing():
    for name in "sound", "resin":
        assert relabel([KNOT], [(20, 20, 6, 6)], name) == [KNOT]
