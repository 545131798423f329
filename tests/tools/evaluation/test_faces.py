"""Several images as one piece."""

import json
from pathlib import Path

import pytest
from PIL import Image

from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.grading import Grading
from oksa_fastpath.images import read_image
from oksa_tools.cli.inspecting import open_cameras
from oksa_tools.datasets import Sample
from oksa_tools.evaluation.grouping import group_faces, parse_faces
from tests.fastpath.grading.pieces import rules_of

SIDES = ["top", "left"]


def grouped(names, sides=SIDES):
    pieces = group_faces([Sample(Path("/data", name), None) for name in names.split()], sides)
    return {piece.name: [each and str(each.path.relative_to("/data")) for each in piece.faces] for piece in pieces}


@pytest.mark.parametrize(
    ("top", "left"),
    [
        ("{}_top.png", "{}_left.png"),
        ("TOP-{}.PNG", "Left-{}.jpg"),
        ("{}top.png", "{}left.png"),
        ("top/{}.png", "left/{}.png"),
        ("top/{}_top.png", "left/{}_left.png"),
        ("{}/top.png", "{}/left.png"),
        ("cam1/{}.png", "cam2/{}.png"),
        ("{}_Face1.png", "{}_Face2.png"),
        ("{}-1.png", "{}-2.png"),
        ("{}-0.png", "{}-1.png"),
        ("1/{}.png", "2/{}.png"),
    ],
)
def test_files_that_differ_only_in_their_face_are_one_piece(top, left):
    names = " ".join(pattern.format(piece) for pattern in (left, top) for piece in (1, 2, 10))
    assert grouped(names) == {str(piece): [top.format(piece), left.format(piece)] for piece in (1, 2, 10)}


def test_other_ways_to_give_a_piece():
    assert grouped("b.png a.png") == {"b": ["b.png", "a.png"]}
    assert grouped("laptop_top.png") == {"laptop": ["laptop_top.png", None]}
    assert grouped("x_1.png x_2.png", [None]) == {"x_1.png": ["x_1.png"], "x_2.png": ["x_2.png"]}
    pages = [Sample(Path(f"/data/{name}.tif"), None, page=page) for name in "ab" for page in (0, 1)]
    assert [piece.faces for piece in group_faces(pages, SIDES)] == [tuple(pages[:2]), tuple(pages[2:])]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("1_top.png 1_left.png 2.png", "2.png: its name does not say which of the 2 faces"),
        ("1_top.png 1_right.png", "1_right.png: its name does not say"),
        ("1_right.png 1_bottom.png", "1_right.png: its name does not say"),
        ("1-1.png 1-2.png 1-3.png", "1-3.png: its name does not say"),
        ("1_top.png 1_top.jpg", "both show face 1"),
    ],
)
def test_a_file_that_fits_no_piece_is_named(names, message):
    with pytest.raises(OksaError, match=message):
        grouped(names)


def test_faces_as_people_type_them():
    assert parse_faces("Top; left:mirrored") == [Mounting(side="top"), Mounting(side="left", mirrored=True)]
    assert parse_faces("top left,") == parse_faces("top,left") and parse_faces("2") == [Mounting()] * 2
    for text in "0", "5", "", "up", "top,top":
        with pytest.raises(OksaError, match="--faces"):
            parse_faces(text)


@pytest.fixture(scope="module")
def mill(made_once, boards_folder, recipe):
    """Twelve labelled pieces of two faces, and a recipe that cuts them to have a clear bottom."""

    def make(path):
        path.mkdir()
        labels = json.loads((boards_folder / "labels.json").read_text())
        for number, image in enumerate(labels["images"]):
            name = f"{number // 2}_{('top', 'bottom')[number % 2]}{Path(image['file_name']).suffix}"
            (path / name).write_bytes((boards_folder / image["file_name"]).read_bytes())
            image["file_name"] = name
        (path / "labels.json").write_text(json.dumps(labels))
        clear = [{"measure": "count", "max": 0, "faces": ["bottom"]}, {"measure": "count", "max": "any"}]
        grades = [{"name": "A", "accept": True, "price_per_m": 10, "limit": clear}, {"name": "out", "accept": False}]
        rules = rules_of(grade=grades, cut={"lengths_mm": [20, 50], "kerf_mm": 2, "max_parts": 3})
        recipe.replace(grading=Grading(rules=rules)).save(path.with_name("mill.oksa"))

    folder = made_once("two-faces", make)
    return folder.with_name("mill.oksa"), folder


def test_inspect_cuts_each_piece_by_all_its_faces(oksa, mill, tmp_path):
    done = oksa("inspect", *mill, "--faces", "top,bottom", "--json", "--overlay", tmp_path)
    lines, inspector = [json.loads(line) for line in done.stdout.splitlines()], Inspector(Recipe.load(mill[0]))
    assert [line["piece"] for line in lines] == [str(number) for number in range(12)] and "note" not in done.stderr
    for line in lines:
        files = zip(line["files"], ("top", "bottom"), strict=True)
        faces = [
            Mounting(side=side).place(inspector.inspect_face(read_image(Path(file)), n).face)
            for n, (file, side) in enumerate(files)
        ]
        assert json.loads(json.dumps(inspector.grade(faces).readable())).items() <= line.items()
        for _, y, _, length in (each["bbox_mm"] for each in line["defects"] if each["face"] == 1):
            assert all(y >= part["end_mm"] or y + length <= part["start_mm"] for part in line["parts"])
    assert len({line["value"] for line in lines}) > 2
    assert Image.open(tmp_path / "0.png").width > 2 * 640


def test_a_piece_that_lacks_a_face_is_not_inspected(oksa, mill):
    files = [*mill[1].glob("3_*"), *mill[1].glob("4_top*")]
    done = oksa("inspect", mill[0], *files, "--faces", "top,bottom", check=False)
    assert done.returncode == 1 and "4: no image shows the bottom side" in done.stderr
    assert done.stdout.split()[:5] == ["piece", "grade", "route", "value", "parts"] and "1 not inspected" in done.stdout
    assert "name the face 'bottom'" in oksa("inspect", mill[0], files[0]).stderr


def test_evaluate_and_compare_count_pieces(oksa, mill):
    alone, together = (
        json.loads(oksa("evaluate", *mill, "--json", "--faces", faces).stdout) for faces in ("1", "top,bottom")
    )
    assert (sum(alone["grades"].values()), sum(together["grades"].values())) == (24, 12)
    assert (together["escape"], together["false_alarm"]) == (alone["escape"], alone["false_alarm"])
    compared = json.loads(oksa("rules", "compare", *mill, "--faces", "top,bottom", "--json").stdout)
    assert sum(map(sum, compared["counts"])) == 12
    assert 50 < compared["value_recovered"] <= 100 and compared["gain_over_uncut"] != 0


def test_a_station_gives_each_face_its_side_and_scale(mill, tmp_path):
    camera = '[[camera]]\nsource = "generated"\n'
    text = f'recipe = "r"\n{camera}side = "top"\n{camera}side = "bottom"\nmirrored = true\nmm_per_pixel = [0.3, 0.33]'
    (station := tmp_path / "station.toml").write_text(text)

    def opened(faces, camera=1):
        found = open_cameras(Recipe.load(mill[0]), None, station, camera, faces)
        pairs = zip(found.mountings, found.cameras, strict=True)
        return [(mounting.side, mounting.mirrored, each.inspector.pixel_size.along) for mounting, each in pairs]

    top, bottom = ("top", False, 0.3), ("bottom", True, 0.33)
    assert (opened("2"), opened("bottom,top"), opened("1", camera=2)) == ([top, bottom], [bottom, top], [bottom])
    with pytest.raises(OksaError, match="no camera of"):
        opened("top,left")
