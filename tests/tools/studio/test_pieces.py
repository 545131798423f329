"""Pieces with several faces in the studio, from a folder and from a station."""

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from oksa_daemon.boards import generate_board
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.grading import Grading, parse_rules
from oksa_fastpath.grading.explanation import explain
from oksa_tools.simulators.station import RunningStation
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.server import serving
from tests.waiting import eventually

# Only a defect on an edge keeps a piece out of A.
RULES = """
    cut = { lengths_mm = [40, 140], kerf_mm = 2, max_parts = 3 }
    grade = [
        { name = "A", accept = true, price_per_m = 50 },
        { name = "B", accept = true, price_per_m = 10 },
        { name = "out", accept = false },
    ]
    limit = [
        { name = "clear edges", measure = "count", faces = ["edges"], max = { A = 0, B = "any" } },
        { measure = "count", max = "any" },
    ]"""
SIDES = "top", "left"


@pytest.fixture
def saw(recipe, tmp_path):
    recipe.replace(grading=Grading(rules=parse_rules(RULES))).save(tmp_path / "saw.oksa")
    return tmp_path / "saw.oksa"


@pytest.fixture
def piece(saw, tmp_path):
    """The result and the explanation of the piece `7` in the folder `pieces`."""
    inspector, faces = Inspector(Recipe.load(saw)), []
    for number, side in enumerate(SIDES):
        pixels = generate_board(number + 1, length=480, defects=2).pixels
        (tmp_path / "pieces" / side).mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / "pieces" / side / "7.png")
        faces.append(Mounting(side=side).place(inspector.inspect_face(pixels, number).face))
    result = inspector.grade(faces)
    assert result.grade == "B" and result.parts and all(face.defects for face in faces)
    return result, explain(inspector.recipe.grading.rules, faces)


def expect_reasons(page, result, why):
    dialog = page.locator("dialog.why")
    expect(dialog.locator(".worth strong")).to_have_text(f"{result.value:.2f}")
    expect(dialog.locator(".lane > .name")).to_have_text(["mm", *SIDES, "parts"])
    expect(dialog.locator(".part strong")).to_have_text([part.grade for part in result.parts])
    expect(dialog.locator(".missed p")).to_contain_text(f"Not A, which would have paid {why.missed[0].value:.2f}")
    expect(dialog.locator(".mark")).to_have_count(len(result.defects))
    dialog.locator(".place", has_text="clear edges").first.click()
    expect(dialog.locator(".mark.deciding.pointed")).to_have_count(len(result.cause.defects))
    # The mark lies where the defect does: along the piece, and across it from the image's left border upwards.
    defect = result.defects[result.cause.defects[0]]
    mark, track = dialog.locator(".deciding").first.bounding_box(), dialog.locator(".track").nth(2).bounding_box()
    along, across = mark["x"] - track["x"], track["y"] + track["height"] - mark["y"] - mark["height"]
    assert [480 * along / track["width"], 640 * across / track["height"]] == pytest.approx(defect.bbox[1::-1], abs=5)


def test_a_folders_images_become_one_piece(visit, saw, piece, tmp_path):
    with serving(open_workbench(saw, tmp_path / "pieces", None)) as address:
        painter = visit(address).settle()
        page = painter.page
        expect(page.locator("#result .grade")).to_have_text("A")
        painter.button("Rules").click()
        expect(page.locator(".outcomes .advice")).to_contain_text("name the face 'edges'")
        painter.button("Close").click()

        painter.button("Take several images as one piece").click()
        page.get_by_label("Sides").fill("top,top")
        painter.button("Apply").click()
        expect(page.get_by_role("alert")).to_contain_text("top side twice")
        page.get_by_label("Sides").fill(",".join(SIDES))
        painter.button("Apply").click()
        expect(page.locator("#result .grade")).to_have_text("B")
        painter.button("top").click()
        expect(page.locator("#board-bar .name")).to_have_text("7, top")
        painter.button("See why").click()
        expect_reasons(page, *piece)
        page.locator(".deciding").first.click()
        expect(page.locator("#board-bar .name")).to_have_text("7, left")


def test_a_piece_that_lacks_a_face_is_not_inspected(saw, piece, tmp_path):
    (tmp_path / "pieces/top/8.png").write_bytes((tmp_path / "pieces/top/7.png").read_bytes())
    with pytest.raises(OksaError, match="which of the 2 faces"):
        open_workbench(saw, tmp_path / "pieces", None, faces="top,right")
    workbench = open_workbench(saw, tmp_path / "pieces", None, faces="top,left")
    with serving(workbench) as address, httpx.Client(base_url=f"{address}api/", timeout=300, trust_env=False) as api:
        eventually(lambda: not workbench.images.reading, 300)
        whole, lacking = api.get("rules/outcomes", params={"source": "folder"}).json()["pieces"]
        assert (whole["name"], whole["after"]["value"]) == ("7", piece[0].value)
        why = api.get("pieces/why", params={"key": lacking["key"]}).json()
        assert (why["grade"], why["reason"]) == ("not inspected", "face 2: no image shows the left side")


def test_a_recorded_piece_is_explained_and_new_rules_reach_the_line(visit, saw, piece, tmp_path):
    cameras = [{"source": "replay", "folder": tmp_path / "pieces" / side, "side": side} for side in SIDES]
    with (
        RunningStation(tmp_path / "station", saw, cameras) as station,
        station.plc() as plc,
        serving(open_workbench(None, None, str(station.file))) as address,
    ):
        painter = visit(address).settle()
        page = painter.page
        expect(page.locator(".station")).to_contain_text("runs this painting")
        assert plc.sort(1).grade_number == 2
        painter.tab("Line")
        page.locator(".piece").click()
        expect(page.locator("#result .grade")).to_have_text("B")  # so the studio knows which face is an edge
        painter.button("See why").click()
        expect_reasons(page, *piece)
        painter.button("Close").click()

        painter.button("Rules").click()
        page.get_by_label("clear edges in A").fill("any")
        page.keyboard.press("Enter")
        expect(page.locator(".outcomes")).to_contain_text("Against what the line gave, 1 of 1 piece")
        page.locator(".outcome").click()
        for view, grade in ("As on the line", "B"), ("With your rules", "A"), ("With your painting too", "A"):
            painter.button(view).click()
            expect(page.locator(".verdict .grade")).to_have_text(grade)
        page.keyboard.press("Escape")
        painter.button("Push").click()
        preview = page.locator("dialog[open]:not(.rules)")
        expect(preview).to_contain_text("1 of 1 recent piece would change grade")
        preview.get_by_role("button", name="Push", exact=True).click()
        painter.await_toast("from its piece 2")
        pushed = plc.sort(2)
        assert (pushed.grade_number, pushed.cuts["cuts_value"]) == (1, 7000)
