import shutil
from pathlib import Path

import httpx
import pytest

from benchmarks.browser import chromium
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.server import serving
from tests.tools.studio.driver import RECORD_TOASTS, Painter
from tests.waiting import eventually


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("OKSA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def path(tmp_path, recipe_file):
    """A recipe file that a test may change."""
    return Path(shutil.copy(recipe_file, tmp_path / "pine.oksa"))


@pytest.fixture
def workbench(path, boards_folder):
    opened = open_workbench(path, boards_folder, None)
    eventually(lambda: not opened.images.reading, 300)
    yield opened
    opened.close()


@pytest.fixture
def address(workbench):
    with serving(workbench) as served:
        yield served


@pytest.fixture
def api(address):
    with httpx.Client(base_url=f"{address}api/", timeout=300, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser(program):
    program("chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """`visit(address, mode)`: a Painter on a page whose script errors fail the test."""
    errors = []
    with browser.new_context(viewport={"width": 1440, "height": 900}, has_touch=True) as context:
        context.set_default_timeout(120_000)
        context.add_init_script(RECORD_TOASTS)
        context.on("weberror", lambda error: errors.append(error.error.stack))

        def open_page(address, mode="maps"):
            page = context.new_page()
            page.goto(f"{address}#{mode}")
            return Painter(page)

        yield open_page
    assert not errors
