"""Works the studio's page with a mouse and a keyboard, as a person does."""

from playwright.sync_api import expect

from benchmarks.strokes import cell_on_screen
from tests.waiting import eventually

expect.set_options(timeout=120_000)

# A toast goes after seconds, which a busy machine may spend elsewhere.
RECORD_TOASTS = """
  window.toasted = [];
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    toasted.push(...added.filter((node) => node.matches?.(".toast")).map((node) => node.textContent));
  }).observe(document, { childList: true, subtree: true });
"""
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Painter:
    def __init__(self, page):
        self.page = page

    def read(self, expression):
        """The value of a JavaScript expression on the page's `store`."""
        return self.page.evaluate(f"import('./store.js').then(({{ store }}) => {expression})")

    def settle(self):
        """Until the map is drawn, and every edit so far is answered."""
        self.page.wait_for_selector("#map[data-mosaic]")
        self.page.evaluate("import('./session.js').then(({ refresh }) => refresh())")
        expect(self.page.locator("#map")).to_have_attribute("data-mosaic", self.read("store.maps[store.map].hash"))
        self.page.evaluate(TWO_FRAMES)  # a view learns its size in a frame
        return self

    def at(self, column, row):
        columns, rows = self.read("[store.maps[store.map].columns, store.maps[store.map].rows]")
        return cell_on_screen(self.page, columns, rows, column, row)

    def on_board(self, box):
        """The page's x and y of the middle of a box on a fitted board with square pixels."""
        self.page.wait_for_selector("#board[data-key*='/']")
        self.page.evaluate(TWO_FRAMES)
        stage, (width, height) = (
            self.page.locator("#board").bounding_box(),
            self.read("[store.board.width, store.board.height]"),
        )
        scale = min(stage["width"] / width, stage["height"] / height)
        x, y = box[0] + (box[2] - width) / 2, box[1] + (box[3] - height) / 2
        return stage["x"] + stage["width"] / 2 + x * scale, stage["y"] + stage["height"] / 2 + y * scale

    def outline(self):
        """The thing that waits for its name in Teach, once it is in sight."""
        in_sight = (
            "store.outline?.board === store.surface?.key && store.outline?.board === store.board?.key && store.outline"
        )
        return eventually(lambda: self.read(in_sight), 120)

    def drag(self, *cells, button="left"):
        self.page.mouse.move(*self.at(*cells[0]))
        self.page.mouse.down(button=button)
        for cell in cells[1:]:
            self.page.mouse.move(*self.at(*cell))
        self.page.mouse.up(button=button)
        self.settle()

    def lasso_all(self):
        columns, rows = self.read("[store.maps[store.map].columns, store.maps[store.map].rows]")
        self.press("l")
        self.drag((-0.4, -0.4), (columns - 0.6, -0.4), (columns - 0.6, rows - 0.6), (-0.4, rows - 0.6))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def button(self, name):
        dialog = self.page.locator("dialog[open]")
        return (dialog if dialog.count() else self.page).get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def await_toast(self, text):
        eventually(lambda: any(text in each for each in self.page.evaluate("toasted")), 300)
