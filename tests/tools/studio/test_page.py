"""The page, in real Chromium."""

import re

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
    key, (x, y, width, height) = painter.read("[store.boardKey, store.spot]")
    expect(painter.page.locator("#board")).to_have_attribute("data-key", key)
    painter.press("Escape")
    box = painter.page.locator("#board").bounding_box()
    scale = min(box["width"] / 640, box["height"] / 480)
    painter.page.mouse.click(
        box["x"] + box["width"] / 2 + (x + width / 2 - 320) * scale,
        box["y"] + box["height"] / 2 + (y + height / 2 - 240) * scale,
    )
    assert painter.read("[...store.selection]") == [node]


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
