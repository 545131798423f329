"""The time from a click or a key in Teach to the frame that shows what follows, measured in the browser."""

from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import chromium
from oksa_fastpath import Recipe
from oksa_tools.studio.server import serving
from oksa_tools.studio.workbench import Workbench
from oksa_tools.tables import Row

_PAUSE_MS = 500  # that a person takes to look
_LOADED = "[...document.querySelectorAll('.alike img')].filter((each) => each.complete).length"
_SHOWN = "store.outline && store.surface?.key === store.outline.board && store.board.key === store.outline.board"

# Resolves to the ms from the next key or click to the frame after the one in which the condition first holds.
_STOPWATCH = """async () => {
  const { store } = await import("./store.js");
  const before = { ...store };
  let began;
  for (const type of ["keydown", "pointerup"]) addEventListener(type, (event) => (began ??= event.timeStamp), true);
  const frame = () => new Promise(requestAnimationFrame);
  window.timed = (async () => {
    while (!(began && (CONDITION))) await frame();
    await frame();
    return performance.now() - began;
  })();
}"""
_STEPS = {
    "an answer, to the next question": f"store.outline !== before.outline && {_SHOWN}",
    "a click, to its outline": f"store.outline !== before.outline && {_SHOWN}",
    "a class, to the board's new result": "store.board.version > before.board.version",
    "and then to what else changed": "store.effects && store.effects !== before.effects",
    "More like this, to its pictures": f"{_LOADED} === 16",
}


def time_teaching(recipe: Recipe, images: Path, scratch: Path, turns: int) -> list[Row]:
    """Answer questions, click findings, name them and ask for their like, so many times each. Times are in ms."""
    workbench = Workbench(scratch, scratch / "bench.oksa", None, use_labels=False)
    workbench.open_images(images)
    workbench.open_recipe(recipe)
    asking, clicking, naming, effects, likening = _STEPS
    times: dict[str, list[float]] = {step: [] for step in _STEPS}
    with serving(workbench) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(600_000)
        page.goto(address)
        page.get_by_text("Oksa draws on").wait_for()

        def timed(step: str, key: str | None) -> None:
            page.wait_for_timeout(_PAUSE_MS)
            page.evaluate(_STOPWATCH.replace("CONDITION", _STEPS[step]))
            page.keyboard.press(key) if key else page.locator(".close-up").click()
            times[step].append(page.evaluate("() => window.timed"))

        for turn in range(turns):
            _await_question(page)
            timed(asking, "12"[turn % 2])
            timed(clicking, None)
            page.get_by_role("button", name="Show", exact=True).click()
            _await_question(page)
            timed(naming if turn % 2 else effects, "2")
            timed(likening, "l")
    return [
        {"from": step, "median ms": float(np.median(own)), "95th centile ms": float(np.percentile(own, 95))}
        for step, own in times.items()
    ]


def _await_question(page: Page) -> None:
    page.keyboard.press("a")
    page.wait_for_selector(".naming[aria-busy=false]")
