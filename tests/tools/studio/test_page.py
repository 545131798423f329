"""The page, in real Chromium."""

import re
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from oksa_fastpath import Recipe


@pytest.fixture
def painter(visit, address):
    opened = visit(address).settle()
    opened.page.wait_for_selector("#board[data-key^=image]")
    return opened


def zones(workbench):
    return np.frombuffer(workbench.painting.recipe.boundaries.detection, np.uint8).reshape(9, 12)


def test_lasso_brush_fill_undo_reload_and_save(painter, workbench, path):
    result = painter.page.locator("#result")
    expect(result).to_contain_text(re.compile("· [1-9]"))
    painter.press("1")
    painter.lasso_all()
    expected = np.zeros((9, 12), np.uint8)
    assert (zones(workbench) == expected).all()
    expect(result).to_contain_text("Accepted · 0 defects")
    expect(painter.page.locator(".rate").first).to_contain_text("100.0 %")

    painter.press("b", "3")
    painter.drag((4, 0), (4, 3), (4, 8))
    expected[:, 4] = 2
    painter.press("f", "2")
    painter.drag((1, 1))
    expected[:, :4] = 1
    assert (zones(workbench) == expected).all()

    painter.page.reload()
    assert painter.settle().read("store.painting.detection") == expected.ravel().tolist()
    painter.press("Control+z", "Control+z")
    assert not zones(workbench).any()
    painter.press("Control+Shift+z", "Control+y", "Control+s")
    painter.await_toast("Saved")
    assert Recipe.load(path).boundaries.detection == expected.tobytes()
    expect(painter.page.get_by_text("Unsaved")).to_be_hidden()


SLOW_EDITS = """() => {
  const quick = window.fetch;
  const pause = (url) => new Promise((done) => setTimeout(done, url.startsWith("api/edit") ? 300 : 0));
  window.fetch = (url, options) => pause(url).then(() => quick(url, options));
}"""


def test_a_save_waits_for_the_edits_before_it(painter, path):
    painter.press("1")
    painter.lasso_all()
    painter.press("Control+z")
    painter.page.evaluate(SLOW_EDITS)
    painter.press("Control+y", "Control+s")
    painter.await_toast("Saved")
    assert not any(Recipe.load(path).boundaries.detection)


def test_one_finger_paints_and_two_zoom_without_painting(painter, workbench):
    session = painter.page.context.new_cdp_session(painter.page)

    def touch(*moments):
        for kind, fingers in zip(["touchStart", *["touchMove"] * 9], moments, strict=False):
            points = [dict(zip("xy", painter.at(*cell), strict=True), id=n) for n, cell in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        painter.settle()

    painter.press("2")
    touch([(0, 4)], [(5, 4)], [(11, 4)])
    assert (zones(workbench)[4] == 1).all()
    touch([(5, 2), (6, 2)], [(4, 2), (7, 2)], [(1, 2), (10, 2)])
    assert len(workbench.timeline.past) == 1
    painter.drag((0, 2), button="right")
    assert 4 <= painter.read("[...store.selection][0]") % 12 <= 5


def test_from_a_node_to_the_board_and_back(painter, workbench, recipe):
    node = int(recipe.detection.suspicion.argmax())
    painter.drag(divmod(node, 12)[::-1], button="right")
    expect(painter.page.locator(".summary")).to_contain_text(f"Node {node} ·")
    painter.page.locator(".crop").last.click()
    key, spot = painter.read("[store.boardKey, store.spot]")
    expect(painter.page.locator("#board")).to_have_attribute("data-key", key)
    painter.press("Escape")
    painter.page.mouse.click(*painter.on_board(spot))
    assert painter.read("[...store.selection]") == [node]
    painter.press("2", "Enter")
    assert zones(workbench).flat[node] == 1
    painter.page.locator(".crop").first.click()
    painter.press("1", "Enter")
    assert zones(workbench).flat[node] == 0


def test_a_new_class_stays_text_and_its_errors_lead_to_its_nodes(painter, workbench):
    name = "<img src=x onerror=alert(1)>"
    painter.press("m")
    painter.button("Add a class").click()
    painter.page.get_by_label("Name").fill("crack")
    painter.button("Add").click()
    expect(painter.page.get_by_role("alert")).to_contain_text("same name")
    painter.page.get_by_label("Name").fill(name)
    painter.button("Add").click()
    expect(painter.page.get_by_role("button", name=name, exact=True)).to_have_attribute("aria-pressed", "true")
    painter.lasso_all()
    assert set(workbench.painting.recipe.boundaries.recognition) == {5}
    painter.press("m")
    painter.tab("Wrong class")
    painter.page.locator(".crop", has_text=f"as {name}").first.click()
    assert painter.read("[store.map, store.selection.size]") == ["recognition", 1]
    assert not painter.page.locator("img[src=x]").count()


def test_the_slider_and_the_views(painter, workbench, recipe):
    painted = zones(workbench)
    painter.page.get_by_label("Boundary").fill("0.8")
    painter.settle()
    assert zones(workbench).sum() > painted.sum()
    painter.button("As painted").click()
    painter.settle()
    assert (zones(workbench) == painted).all()
    painter.page.get_by_label("View").select_option("hits")
    expect(painter.page.locator(".ramp")).to_be_visible()
    assert painter.read("store.shading.values") == recipe.detection.hits.tolist()


def test_the_knob_never_jumps_back_and_rests_on_the_boundary_in_force(painter, workbench):
    slider = painter.page.get_by_label("Boundary")
    painter.page.evaluate(SLOW_EDITS)
    slider.focus()
    for _ in range(8):
        painter.page.keyboard.down("ArrowRight")
        painter.page.wait_for_timeout(100)
    painter.page.keyboard.up("ArrowRight")
    painter.settle()
    assert (slider.input_value(), workbench.painting.shift, len(workbench.timeline.past)) == ("0.16", 0.16, 1)
    painter.page.route("**/edit?*", lambda route: route.fulfill(status=400, body="refused"))
    slider.fill("0.8")
    expect(slider).to_have_value("0.16")


def test_escape_cancels_a_lasso_and_the_image_number_swallows_no_shortcut(painter, workbench):
    painter.press("l", "2")
    painter.page.mouse.move(*painter.at(0, 0))
    painter.page.mouse.down()
    for cell in (8, 0), (8, 8):
        painter.page.mouse.move(*painter.at(*cell))
    painter.page.keyboard.press("Escape")
    painter.page.mouse.up()
    painter.settle()
    assert not workbench.timeline.past
    painter.page.get_by_label("Image number").click()
    painter.press("5", "m", ".")
    assert painter.read("[store.map, store.boardKey]") == ["recognition", f"{workbench.images.prefix}5"]


def test_a_second_tab_follows_and_keeps_painting_with_its_class(painter, visit, address, workbench):
    painter.press("m", "1")
    painter.lasso_all()
    _, removed, *_, last = workbench.painting.recipe.boundaries.class_names
    painter.button(last).click()
    other = visit(address).settle()
    other.press("m")
    other.button(f"Edit {removed}").click()
    other.button("Remove").click()
    expect(painter.button(removed)).to_have_count(0)
    painter.drag((0, 0))
    boundaries = workbench.painting.recipe.boundaries
    assert {boundaries.class_names[index] for index in boundaries.recognition} == {"sound", last}


@pytest.mark.parametrize("size", [(768, 1024), (1024, 768), (1080, 810)])
def test_every_control_is_within_a_tablet_s_width(painter, size):
    painter.page.set_viewport_size({"width": size[0], "height": size[1]})
    painter.settle()
    for name in "Hide the paint (hold T)", "Fit the map (0)", "Fit the board", "0.3 × 0.3 mm/px", "Save":  # noqa: RUF001
        expect(painter.button(name)).to_be_visible()
        box = painter.button(name).bounding_box()
        assert 0 <= box["x"] <= size[0] - box["width"]
    assert painter.page.evaluate(
        "[...document.querySelectorAll('.bar, header')].every((e) => e.scrollWidth <= e.clientWidth)"
    )
    painter.button("Hide the paint (hold T)").tap()
    assert painter.read("store.peeking")


def test_captions_of_close_defects_do_not_hide_each_other(painter):
    places = painter.page.evaluate("""import('./board/drawing.js').then(({ placeCaption }) => {
      const taken = [];
      const view = { width: 400, height: 300 };
      for (let step = 0; step < 6; step++) taken.push(placeCaption([200 + 3 * step, 100, 9, 9], 70, view, taken));
      return taken;
    })""")
    assert all(abs(a[0] - b[0]) >= 70 or abs(a[1] - b[1]) >= 16 for a, b in combinations(places, 2))
