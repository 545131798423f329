"""The time from a press of the brush to the frame that shows the board's new result, measured in the browser."""

from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import chromium
from oksa_fastpath import Recipe
from oksa_tools.studio.server import serving
from oksa_tools.studio.workbench import Workbench
from oksa_tools.tables import Row

_PAUSE_MS = 150

# The page's own watchers and frame callbacks were registered first, so these run after the board is drawn.
_STOPWATCH = """async () => {
  const { store, watch } = await import("./store.js");
  let pressed, shown = JSON.stringify(store.board.defects);
  addEventListener("pointerdown", (event) => (pressed = event.timeStamp), true);
  watch(["board"], () => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      const ms = performance.now() - pressed, before = shown;
      shown = JSON.stringify(store.board.defects);
      window.report?.([ms, shown !== before, store.board.defects.length]);
    };
    port2.postMessage(null);
  }));
}"""


def time_strokes(recipe: Recipe, images: Path, scratch: Path, strokes: int) -> Row:
    """Time dabs of a brush 3 nodes wide along the detection boundary, each undone before the next, in ms."""
    workbench = Workbench(scratch, scratch / "bench.oksa", None, use_labels=False)
    workbench.open_images(images)
    workbench.open_recipe(recipe)
    nodes = _nodes_beside_boundary(recipe, workbench, strokes)
    with serving(workbench) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{address}#maps")
        page.wait_for_selector("#board[data-key^=image]", timeout=120_000)
        page.wait_for_selector("#map[data-mosaic]")
        page.evaluate(_STOPWATCH)
        for key in "]", "]":
            page.keyboard.press(key)
        times, changed, defects = np.array([_dab(page, recipe, node) for node in nodes]).T
    return {
        "strokes": len(times),
        "that changed defects": int(changed.sum()),
        "defects": int(np.median(defects)),
        "median ms": float(np.median(times)),
        "95th centile ms": float(np.percentile(times, 95)),
    }


def _nodes_beside_boundary(recipe: Recipe, workbench: Workbench, count: int) -> list[int]:
    """Return the most suspicious of the sound nodes that the board has blocks on."""
    board = workbench.images.board(f"{workbench.images.prefix}0")
    hit = np.unique(board.inspect_face(workbench.snapshot()[1]).blocks.nodes)
    sound = [node for node in hit.tolist() if node >= 0 and not recipe.boundaries.detection[node]]
    return sorted(sound, key=lambda node: -recipe.detection.suspicion[node])[:count]


def cell_on_screen(page: Page, columns: int, rows: int, column: float, row: float) -> tuple[float, float]:
    """Return the page's (x, y) in px of the middle of a cell, while the map is fitted to its panel."""
    box = page.locator("#map").bounding_box()
    assert box
    side = min(box["width"] / columns, box["height"] / rows)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return x + (column + 0.5 - columns / 2) * side, y + (row + 0.5 - rows / 2) * side


def _dab(page: Page, recipe: Recipe, node: int) -> list[float]:
    trained = recipe.detection
    row, column = divmod(int(trained.cells[node]), trained.columns)
    page.mouse.move(*cell_on_screen(page, trained.columns, trained.rows, column, row))
    answers = []
    for act in page.mouse.down, lambda: page.keyboard.press("Control+z"):
        page.wait_for_timeout(_PAUSE_MS)
        page.evaluate("() => { window.drawn = new Promise((resolve) => (window.report = resolve)); }")
        act()
        answers.append(page.evaluate("() => window.drawn"))
        page.mouse.up()
    return list(answers[0])
