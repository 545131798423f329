"""`oksa inspect` and `oksa evaluate`."""

import json
import runpy
import shutil
from io import BytesIO

import numpy as np
import pytest
from msgspec import structs
from PIL import Image, ImageColor
from typer.testing import CliRunner

from benchmarks.browser import chromium
from oksa_fastpath import Calibration, Inspector
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import read_image
from oksa_tools.cli.main import build_app
from oksa_tools.datasets import Dataset, Label, Sample, load_dataset, write_coco
from oksa_tools.datasets.generated import write_boards
from oksa_tools.evaluation.curves import trace_curves
from oksa_tools.evaluation.evaluation import Mistake
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.galleries import LABEL_COLOUR, SIDE, close_ups
from oksa_tools.pictures.lettering import class_colours, font
from oksa_tools.pictures.piece import place_tag, tag_lines
from tests.fastpath.grading import pieces

HOSTILE = "<script>document.title='x'</script> $\\x$ [/b]"


def run(*arguments):
    return CliRunner().invoke(build_app(arguments[0]), list(map(str, arguments)), catch_exceptions=False)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def new_boards(tmp_path_factory):
    return write_boards(tmp_path_factory.mktemp("new"), 6, seed=5, length=480, defects=4).source


def test_inspect_prints_what_the_inspector_finds(oksa, recipe, recipe_file, new_boards):
    printed = lines(oksa("inspect", recipe_file, new_boards, "--json"))
    files = sorted(new_boards.glob("images/*"))
    results = [Inspector(recipe).inspect(read_image(file)) for file in files]
    assert printed == [
        json.loads(json.dumps({"file": str(f)} | r.readable())) for f, r in zip(files, results, strict=True)
    ]
    assert {"class", "bbox", "bbox_mm"} <= printed[0]["defects"][0].keys()
    table = run("inspect", recipe_file, new_boards).stdout.splitlines()
    assert [row.split()[:2] for row in table[1:-1]] == [[f.name, r.grade] for f, r in zip(files, results, strict=True)]
    assert table[-1].startswith("6 images: ")


def test_a_broken_image_is_named_and_never_passes_and_the_rest_are_inspected(oksa, recipe_file, new_boards, tmp_path):
    (broken := tmp_path / "broken.jpg").write_bytes(b"\xff\xd8")
    done = oksa("inspect", recipe_file, broken, new_boards / "images/00000.jpg", "--json", check=False)
    first, second = lines(done)
    assert (done.returncode, first["grade"], first["accept"], second["grade_number"] > 0) == (
        1,
        "not inspected",
        False,
        True,
    )
    assert "broken.jpg" in done.stderr


def test_overlays_frame_each_defect_and_are_not_taken_for_pieces(recipe, recipe_file, new_boards, tmp_path):
    for folder in "a", "b":
        (tmp_path / folder).mkdir()
        shutil.copy(new_boards / "images/00000.jpg", tmp_path / folder)
    for _ in range(2):
        printed = lines(run("inspect", recipe_file, tmp_path, "--json", "--overlay", tmp_path / "out"))
    assert len(printed) == len(list(tmp_path.glob("out/?/00000.jpg.png"))) == 2
    with Image.open(tmp_path / "out/a/00000.jpg.png") as picture:
        for defect in printed[0]["defects"]:
            x, y, _, height = defect["bbox"]
            colour = class_colours(recipe.boundaries)[defect["class"]]
            assert picture.getpixel((x - 1, y + height // 2)) == ImageColor.getrgb(colour)
    with pytest.raises(OksaError, match="holds the images themselves"):
        run("inspect", recipe_file, tmp_path / "a", "--overlay", tmp_path / "a")


def test_a_tag_gives_way_to_a_neighbour_and_stays_in_the_picture():
    frame, above = np.array([100, 50, 20, 20]), np.array([90, 20, 20, 25])
    assert place_tag(frame, (60, 15), np.array([frame]), (400, 200)).tolist() == [100, 35, 60, 15]
    assert place_tag(frame, (60, 15), np.array([frame, above]), (400, 200)).tolist() == [100, 70, 60, 15]
    assert place_tag(frame, (60, 15), np.array([frame, above]), (130, 75)).tolist() == [40, 50, 60, 15]


@pytest.mark.parametrize(("width", "rows"), [(640, 1), (170, 2), (80, 2)])
def test_a_tag_is_whole_on_a_narrow_face(width, rows):
    lines, letters = tag_lines(pieces.defect("dead_knot", width=14, length=16), "mm", 24, width)
    assert (len(lines), " ".join(lines).split()) == (rows, ["dead_knot", "14\N{MULTIPLICATION SIGN}16", "mm"])
    assert max(map(font(letters).getlength, lines)) <= width


def test_the_pixel_size_comes_from_the_option_the_station_or_the_recipe(recipe, recipe_file, new_boards, tmp_path):
    image, station = new_boards / "images/00000.jpg", tmp_path / "station.toml"
    station.write_text('recipe = "none"\n[[camera]]\nsource = "generated"\nmm_per_pixel = [0.25, 0.35]\n')
    recipe.replace(pixel_size=None).save(bare := tmp_path / "bare.oksa")
    for arguments, length, noted in [
        ([recipe_file], 144, False),
        ([recipe_file, "--station", station], 168, False),
        ([recipe_file, "--station", station, "--mm-per-px", "0,3 x 0,25"], 120, False),
        ([bare], 480, True),
    ]:
        done = run("inspect", arguments[0], image, "--json", *arguments[1:])
        assert lines(done)[0]["face_sizes_mm"][0][1] == pytest.approx(length, abs=0.01)
        assert ("pixel size is not known" in done.stderr) == noted
    with pytest.raises(OksaError, match=r"0\.3 x 0\.6 mm per pixel, but the recipe was trained on 0\.3 x 0\.3"):
        run("inspect", recipe_file, image, "--mm-per-px", "0.3x0.6")


def test_a_stations_calibration_is_applied(recipe_file, new_boards, tmp_path):
    Image.fromarray(read_image(new_boards / "images/00000.jpg") // 2).save(tmp_path / "raw.png")
    Image.fromarray(read_image(tmp_path / "raw.png") * 2).save(tmp_path / "even.png")
    Calibration(np.zeros((640, 3), np.float32), np.full((640, 3), 120, np.float32)).save(tmp_path / "c")
    (station := tmp_path / "station.toml").write_text(
        'recipe = "none"\n[[camera]]\nsource = "generated"\ncalibration = "c"'
    )
    [raw] = lines(run("inspect", recipe_file, tmp_path / "raw.png", "--json", "--station", station))
    [even] = lines(run("inspect", recipe_file, tmp_path / "even.png", "--json"))
    assert raw["defects"] == even["defects"] != []


def test_evaluate_agrees_with_the_referee_on_real_lumber(shared, lumber_recipe_file):
    data = shared / "data/lumber/test"
    detections = [
        {"file_name": line["file"], "bbox": defect["bbox"], "category": defect["class"]}
        for line in lines(run("inspect", lumber_recipe_file, data, "--json"))
        for defect in line["defects"]
    ]
    expected = runpy.run_path(str(shared / "score.py"))["score"](
        json.loads((data / "labels.json").read_text()), detections
    )
    [figures] = lines(run("evaluate", lumber_recipe_file, data, "--json"))
    assert {name: figures[name] for name in expected} == expected


def test_evaluate_warns_of_figures_that_flatter(recipe_file, boards_folder, new_boards):
    assert "was trained on" in run("evaluate", recipe_file, boards_folder).stderr
    assert "note" not in run("evaluate", recipe_file, new_boards).stderr


def test_the_curve_trades_escapes_for_detections(recipe, new_boards):
    maps = {"detection": recipe.detection, "recognition": recipe.recognition}
    maps = {name: structs.replace(each, suspicion=each.suspicion / 2) for name, each in maps.items()}  # none is sure
    boundaries = structs.replace(recipe.boundaries, **{f"{name}_map": each.hash for name, each in maps.items()})
    inspector = FileInspector(recipe.replace(boundaries=boundaries, **maps))
    for curve in trace_curves(inspector, load_dataset(new_boards).samples).values():
        assert curve[0].escape > 80 and curve[-1].escape < 20


def test_the_report_shows_each_mistake_and_keeps_names_as_text(recipe_file, new_boards, tmp_path, program):
    samples = load_dataset(new_boards).samples
    samples[0].labels[0] = structs.replace(samples[0].labels[0], class_name=HOSTILE)
    samples[1].labels.append(Label("crack", (2, 2, 12, 12)))  # on the belt
    samples[2].labels.clear()
    write_coco(Dataset(samples, []), tmp_path / "labels.json")
    done = run("evaluate", recipe_file, tmp_path / "labels.json", "--report", tmp_path / "report.html")
    assert HOSTILE in done.stdout
    assert "the recipe has no class <script>" in done.stderr
    [figures] = lines(run("evaluate", recipe_file, tmp_path / "labels.json", "--json"))
    mistakes = sum(cell["count"] for cell in figures["confusion"] if cell["labelled"] != cell["reported"])
    assert mistakes >= 3
    assert (figures["images"]["good"], figures["images"]["good_flagged"]) == (1, 100)
    program("chromium")
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("script").count() == 0
        assert HOSTILE in page.inner_text(".matrix")
        assert (page.locator(".plot").count(), page.locator("figure").count()) == (3, mistakes)
        assert page.evaluate("[...document.images].every(each => each.naturalWidth && each.src.startsWith('data:'))")


def test_a_label_as_large_as_its_image_is_framed_in_its_close_up(new_boards):
    [picture] = close_ups(
        [Mistake(Sample(new_boards / "images/00000.jpg", None), Label("stain", (0, 0, 640, 480)), None)]
    )
    assert Image.open(BytesIO(picture)).getpixel((SIDE // 2, 0)) == pytest.approx(
        ImageColor.getrgb(LABEL_COLOUR), abs=30
    )


def test_the_report_warns_of_a_missing_scale(recipe, tmp_path):
    write_boards(tmp_path, 2, length=240)
    recipe.replace(pixel_size=None).save(tmp_path / "unscaled.oksa")
    run("evaluate", tmp_path / "unscaled.oksa", tmp_path, "--report", tmp_path / "report.html")
    assert "the pixel size is not known" in (tmp_path / "report.html").read_text()


def test_good_pieces_alone_can_be_reported(recipe_file, tmp_path):
    write_boards(tmp_path, 2, length=200, defects=0)
    done = run("evaluate", recipe_file, tmp_path, "--report", tmp_path / "report.html")
    assert "Good, with something found" in done.stdout
    assert "2 labelled images" in (tmp_path / "report.html").read_text()


def test_settings_are_compared_one_at_a_time(recipe_file, new_boards, tmp_path):
    training = write_boards(tmp_path, 6, seed=9, length=400, defects=6).source
    options = "--train", training, "--projections", "PCA", "--maps", "4x3", "--blocks", "32", "--json"
    trials = lines(run("evaluate", recipe_file, new_boards, *options))[0]["comparison"]
    assert [(each["setting"], each["value"]) for each in trials] == [
        ("projection", "pca"),
        ("map", "4x3"),
        ("block", "32"),
    ]
    assert -20 < trials[0]["R"] < 50
    assert 0 < trials[0]["C"] < 1
    assert all(each["escape"] < 50 for each in trials)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--maps", "4x3"], "needs --train"),
        (["--train", "."], "needs --train DATA and one of"),
        (["--train", ".", "--projections", "tsne"], "no projection 'tsne'"),
        (["--train", ".", "--blocks", "4"], "use 8 to 64"),
        (["--train", ".", "--blocks", "big"], "whole numbers"),
        (["--report", "pine.oksa"], "name an .html file"),
        (["--camera", "2"], "add --station"),
        ([], "no labels, masks or good pieces"),
    ],
)
def test_a_wrong_request_is_refused_before_the_work(recipe_file, new_boards, tmp_path, options, message):
    shutil.copy(new_boards / "images/00000.jpg", tmp_path)
    with pytest.raises(OksaError, match=message):
        run("evaluate", recipe_file, tmp_path, *options)
