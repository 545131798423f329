"""Only the studio's own page gets in."""

import queue
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from oksa_fastpath.errors import OksaError
from oksa_tools.studio.launching import opened_in_browser
from oksa_tools.studio.server import serving

SHIFT = {"edit": {"type": "shift", "shift": 1}}


def test_requests_without_the_key_or_from_elsewhere_are_refused(api, address, workbench):
    url = httpx.URL(address)
    assert url.host == "127.0.0.1"
    for path in "/", "/api/edit", "/main.js", f"/{'x' * 32}/api/edit", f"{url.path[:-2]}/api/edit":
        assert api.post(url.copy_with(path=path), json=SHIFT).status_code == 403
    for header in {"host": "rebound.example"}, {"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "same-site"}:
        assert api.post("edit", json=SHIFT, headers=header).status_code == 403
    navigation = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert [api.get(each, headers=navigation).status_code for each in (address, "files")] == [200, 403]
    assert not workbench.timeline.past
    assert api.post("edit", json=SHIFT).status_code == 200


def test_the_browser_is_started_on_a_private_file_that_leads_to_the_page(visit, address, tmp_path, monkeypatch):
    arguments = queue.SimpleQueue()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", arguments.put)
    with opened_in_browser(address):
        (file,) = tmp_path.glob("oksa-studio-*.html")
        assert (arguments.get(timeout=60), file.stat().st_mode & 0o777) == (file.as_uri(), 0o600)
        painter = visit("about:blank")
        painter.page.goto(file.as_uri(), wait_until="commit")
        expect(painter.page.locator("#workspace")).to_be_visible()
    assert not file.exists()
    painter.page.reload()
    painter.page.wait_for_selector("#board[data-key^=image]")
    assert painter.page.url == f"{address}#teach"


def test_a_port_in_use_is_named(address, workbench):
    with pytest.raises(OksaError, match="--port"), serving(workbench, httpx.URL(address).port):
        pass


def test_another_page_in_the_browser_can_neither_read_nor_drive_it_even_with_the_key(
    visit, address, workbench, tmp_path
):
    attempts = """async ([address, edit]) => {
      const outcome = (promise) => promise.then(() => "allowed", () => "blocked");
      const load = (tag, src) => new Promise((onload, onerror) =>
        document.body.append(Object.assign(document.createElement(tag), { src, onload, onerror })));
      await outcome(fetch(`${address}api/edit`, { method: "POST", mode: "no-cors", body: JSON.stringify(edit) }));
      const map = `${address}api/maps/detection`;
      return Promise.all([fetch(map), load("img", `${map}/mosaic`)].map(outcome));
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            page = visit(f"http://127.0.0.1:{other.server_port}/").page
            assert page.evaluate(attempts, [address, SHIFT]) == ["blocked", "blocked"]
        finally:
            other.shutdown()
    assert not workbench.timeline.past
    assert visit(address).page.evaluate(attempts, [address, SHIFT]) == ["allowed", "allowed"]
    assert workbench.painting.shift == 1
