import re
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect

from oksa_daemon.config.cameras import CameraSettings
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.config.loading import load_station, parse_station
from oksa_daemon.config.station import Station
from oksa_daemon.store.revisions import RevisionStore, change_to
from oksa_daemon.store.startup import start_store
from oksa_fastpath.errors import OksaError
from tests.fastpath.grading.pieces import grading

ROOT = Path(__file__).parents[3]
LEAST = 'recipe = "pine.oksa"\n[[camera]]\nsource = "generated"\n'
CONVEYOR = '[[camera]]\nsource = "conveyor"\nfolder = "f"\noffset_mm = 400\n'
AREA = '[[camera]]\nsource = "genicam"\nproducer = "p"\nscan = "area"\nmm_per_pixel = [1, 1]\noffset_mm = 400\n'
EJECTOR = '[ejector]\nhost = "127.0.0.1"\n[[ejector.output]]\ncoil = 0\n'


def keys(kind, prefix=()):
    for member in getattr(kind, "types", [kind]):
        if isinstance(member, inspect.ListType):
            yield from keys(member.item_type, prefix)
        for field in getattr(member, "fields", ()):
            yield (*prefix, field.encode_name)
            yield from keys(field.type, (*prefix, field.encode_name))


KEYS = sorted({*keys(inspect.type_info(Station)), ("camera", "source")})


@pytest.mark.parametrize("path", sorted((ROOT / "config/stations").glob("*.toml")), ids=lambda path: path.name)
def test_each_example_loads(path):
    assert load_station(path).recipe.is_absolute()


def test_the_manual_names_every_key():
    manual = "".join((ROOT / "docs" / name).read_text() for name in ("station.md", "plc.md"))
    genicam = set(GenicamSettings.__struct_fields__) - set(CameraSettings.__struct_fields__)  # it has its own page
    elsewhere = "records", "control", "opcua", "stream", "web"  # and so do these tables
    ours = [key for key in KEYS if len(key) == 1 or (key[0] not in elsewhere and key[1] not in genicam)]
    assert [key for key in ours if not re.search(rf"[`.\[]{key[-1]}[`\]]", manual)] == []
    for table, page in ("opcua", "opcua.md"), ("stream", "stream.md"), ("web", "webs.md"):
        examples = (ROOT / "docs" / page).read_text()
        assert [key for key in KEYS if key[0] == table and key[1:] and f"\n{key[1]} = " not in examples] == []


def test_defaults_stay_on_loopback_and_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "s.toml").write_bytes(LEAST.replace("\n", "\r\n").encode("utf-8-sig"))
    station = load_station(tmp_path / "s.toml")
    assert (station.recipe, station.state) == (tmp_path / "pine.oksa", tmp_path / "state")
    assert (station.plc.address, station.plc.allow_forced_results) == ("127.0.0.1", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "[plc]\ndeadline_ms = 0", "plc.deadline_ms is 0; use a whole number, 1 to 60000"),
        (LEAST + "[plc]\nDeadline = 5", "plc.Deadline is not a setting; did you mean deadline_ms?"),
        (LEAST + "[plc]\nport = '502'", 'plc.port is "502"; use a whole number'),
        (LEAST + "[plc]\nword_order = 'big'", 'plc.word_order is "big"; use "high-first" or "low-first"'),
        (LEAST + "[plc]\naddress = '0.0.0.0'", "plc.allow is empty"),
        (LEAST + "[plc]\nallow = ['0.0.0.0/0']", "which is everyone"),
        (LEAST + "[plc]\nallow = ['plc']", 'plc.allow holds "plc"'),
        (LEAST + "mm_per_pixel = [0.3, -1]", "camera[1].mm_per_pixel[2] is -1; use 0.0001 to 1000"),
        (LEAST + "mm_per_pixel = 0.3", "camera[1].mm_per_pixel is 0.3; use a list of 2 values"),
        (
            LEAST + "[[camera]]\nsource = 'usb'",
            'camera[2].source is "usb"; use "replay" or "generated" or "conveyor" or "genicam"',
        ),
        (LEAST + "[[camera]]\nsource = 'replay'", "camera[2].folder is missing"),
        (LEAST + "[[camera]]\nfolder = 'x'", "camera[2].source is missing"),
        (LEAST + "[[camera]]\nsource = 'generated'\n" * 4, "camera is 5 tables; use 1 to 4 tables"),
        (LEAST.replace("[[camera]]", "[camera]"), "camera is a table; use 1 to 4 tables, each headed in double"),
        (LEAST + "side = 'up'", 'camera[1].side is "up"; use '),
        (LEAST + "side = 'top'\n" + CONVEYOR + "side = 'top'", 'camera[2].side is "top", as is an earlier one'),
        (LEAST + CONVEYOR + "[pieces]\nby = 'gate'", "camera[2].mm_per_pixel is missing; with offset_mm"),
        (LEAST + CONVEYOR + "frame_rows = 9", "camera[2].offset_mm puts it 400 mm after the first camera, but it"),
        (LEAST + AREA + "trigger = 'software'", "takes single frames"),
        (LEAST + AREA + "trigger = 'hardware'\n[pieces]\nby = 'image'", "takes single frames"),
        (LEAST + "[pieces]\nby = 'length'", "pieces.rows is missing"),
        (LEAST + "[other_recipes]\n1 = 'a'", "other_recipes has a wrong key; use a whole number, 2 to 65535"),
        (LEAST + "[records.alarms]\nrejects = 2", "records.alarms.rejects is 2; use above 0, up to 1"),
        (LEAST + EJECTOR, "ejector.output[1].delay_ms or delay_counts is needed"),
        (LEAST + EJECTOR + "delay_ms = 500", "use more than plc.deadline_ms"),
        (LEAST + EJECTOR + "delay_ms = 5000\ngrades = [3]", "no route for a piece that was not inspected"),
        (LEAST + EJECTOR + "delay_counts = 5", "ejector.encoder is missing"),
        (LEAST + "[[camera]]\nsource = 'generated'\n[pieces]\nby = 'length'\nrows = 9", "several cameras would not"),
        (LEAST + EJECTOR.replace("127.0.0.1", "") + "delay_ms = 5000", 'ejector.host is ""'),
        (LEAST + "[records]\nmetrics_host = ''", 'records.metrics_host is ""'),
        (LEAST + "[control]\nhost = 'localhost'", 'control.host is "localhost"; use an IP address'),
        ("version = 2\n" + LEAST, "version is 2"),
        ("", "recipe is missing"),
        (LEAST + "[plc", "not valid TOML"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(OksaError, match=r"^s\.toml: ") as raised:
        parse_station(text, Path("s.toml"))
    assert message in str(raised.value)


plain = st.one_of(st.integers(-2, 9), st.integers(), st.floats(-9, 9), st.booleans(), st.text("a`$.[]0 -", max_size=6))
values = st.recursive(plain, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("a2"), inner))


@settings(max_examples=400)
@given(st.sampled_from(KEYS), values)
def test_any_value_of_any_key_loads_or_is_refused_clearly(key, value):
    output = {"coil": 0, "delay_ms": 60_001}
    table = tables = {"recipe": "r", "camera": [{"source": "generated"}], "ejector": {"host": "h", "output": [output]}}
    for name in key[:-1]:
        table = table.setdefault(name, {})
        table = table[0] if isinstance(table, list) else table
    table[key[-1]] = value
    with suppress(OksaError):
        assert parse_station(tomli_w.dumps(tables), Path("s")).cameras


def test_check_names_a_missing_file_and_a_missing_scale(tmp_path, oksa, recipe):
    def complaint(camera):
        (tmp_path / "s.toml").write_text(LEAST + camera)
        return oksa("check", tmp_path / "s.toml", check=False).stderr

    recipe.replace(pixel_size=None).save(tmp_path / "pine.oksa")
    assert "camera[1].mm_per_pixel is missing" in complaint("")
    assert re.search(r"camera\[1\]: .*white.cal: cannot read", complaint("calibration = 'white.cal'"))
    assert complaint("mm_per_pixel = [1, 1]") == ""
    recipe.save(tmp_path / "pine.oksa")
    assert re.search(r"camera\[1\] and .*pine.oksa: the images have 1 x 1 mm", complaint("mm_per_pixel = [1, 1]"))
    assert not (tmp_path / "state").exists()


def test_a_limit_on_a_face_that_no_camera_sees_is_refused(oksa, recipe, tmp_path):
    edges = recipe.replace(grading=grading({"measure": "count", "max": 0, "faces": [2]}))
    edges.save(tmp_path / "pine.oksa")
    (station := tmp_path / "s.toml").write_text(LEAST)
    for command in "check", "run":
        assert (
            "face 2 in limit 1 of grade 'good', but the station has 1 camera"
            in oksa(command, station, check=False).stderr
        )

    recipe.replace(grading=grading({"measure": "count", "max": 0, "faces": ["edges"]})).save(tmp_path / "pine.oksa")
    (sided := tmp_path / "sided.toml").write_text(LEAST + 'side = "top"')
    assert "but the station has 1 camera (side: top)" in oksa("check", sided, check=False).stderr
    sided.write_text(LEAST + 'side = "left"')
    assert "camera 1: the left side" in oksa("check", sided).stdout

    # It was pushed while the station had two cameras.
    recipe.save(tmp_path / "pine.oksa")
    store = RevisionStore(tmp_path / "state")
    start_store(store.folder.parent, {1: recipe})
    store.add(edges)
    store.history.append(change_to(edges, who="anna", action="push", number=1, undo=None, summary="rules"))
    assert f"revision {edges.revision}, whose rules were pushed" in oksa("run", station, check=False, timeout=60).stderr
