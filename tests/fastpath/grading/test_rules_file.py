from pathlib import Path

import pytest

from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading import Grading, grade, load_rules
from oksa_fastpath.grading.faces import unseen_by
from tests.fastpath.grading.pieces import defect, face

EXAMPLES = sorted((Path(__file__).parents[3] / "config/rules").glob("*.toml"))
RULES = """
[[grade]]
name = "Ä"
accept = true
[[grade.limit]]
measure = "largest_size"
max = 20
[[grade]]
name = "out"
accept = false
"""


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load_and_are_marked_as_illustrative(path):
    rules = Grading(rules=load_rules(path))
    assert "illustrative" in rules.rules.title
    assert grade(rules, [face()], "").grade_number == 1
    assert not grade(rules, [face(defect("unknown", length=30))], "").accept


def test_a_file_from_windows_reads_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(RULES, "utf-8")
    (tmp_path / "b.toml").write_text(RULES, "utf-8-sig", newline="\r\n")
    assert load_rules(tmp_path / "a.toml") == load_rules(tmp_path / "b.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max =", "maxx =", r"grade\[1\].limit\[1\].maxx is not a setting; did you mean max"),
        ("max = 20", "", r"grade\[1\].limit\[1\].max is missing"),
        ("20", "-1", r"limit\[1\].max is -1.0; use a number from 0 up"),
        ("20", "nan", r"limit\[1\].max is nan"),
        ("20", '"big"', r"limit\[1\].max is 'big'; write it like"),
        ("20", '"2% of area"', "max is in mm here, so it cannot be a share of the area"),
        ("20", "20\nwindow_mm = 1000", "window_mm goes with count and the sums"),
        ("20", '20\nzone = "ends"', "zone and zone_mm go together"),
        ("largest_size", "cluster", "within_mm and measure = 'cluster' go together"),
        ("largest_size", "biggest", 'measure is "biggest"; use "cluster" or "count"'),
        ("accept = false", "accept = true", "the last grade, 'out', .* needs accept = false"),
        ("accept = true", "accept = false", "from best to worst"),
        ('"out"', '"Ä"', "a name of its own"),
        ('[[grade]]\nname = "out"\naccept = false', "", "two grades or more"),
        ("\n[[grade]]", "version = 3\n[[grade]]", "version is 3; use 1 or 2"),
        ("\n[[grade]]", "[[ignore]]\n[[grade]]", r"ignore\[1\].classes, below_mm or below_mm2 is needed"),
        ("\n[[grade]]", "groups.a = 5\n[[grade]]", "groups"),
        ("max = 20", "max = ", "not valid TOML.*line 7"),
        ("max = 20", "#" * 300_000, "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (tmp_path / "rules.toml").write_text(RULES.replace(old, new, 1), "utf-8")
    with pytest.raises(OksaError, match=f"rules.toml: .*{message}"):
        load_rules(tmp_path / "rules.toml")


@pytest.mark.parametrize(("heading", "number"), [("", 1), ("version = 1", 1), ("version = 2", 2)])
def test_faces_count_from_1_in_version_2_and_from_0_before(tmp_path, heading, number):
    (tmp_path / "rules.toml").write_text(heading + RULES.replace("max = 20", f"max = 5\nfaces = [{number}]"), "utf-8")
    rules = load_rules(tmp_path / "rules.toml")
    cause = grade(Grading(rules=rules), [face(defect()), face(defect())], "").cause
    assert (cause.rule, cause.defects) == ("largest size of defects on face 2", [1])
    assert unseen_by(rules, [None, None]) is None and "face 2" in unseen_by(rules, [None])
    assert Grading(rules=rules).with_rules(rules.in_latest_version()).rules is rules


def test_version_2_has_no_face_0(tmp_path):
    (tmp_path / "rules.toml").write_text("version = 2" + RULES.replace("max = 20", "max = 5\nfaces = [0]"), "utf-8")
    with pytest.raises(OksaError, match="limit 1 of grade 'Ä' names face 0, but faces count from 1"):
        load_rules(tmp_path / "rules.toml")
