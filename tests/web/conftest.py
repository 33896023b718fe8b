"""A real server on loopback, and the system's Chromium."""

import shutil
import threading
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import stream_app
from stream_app.web.context import Context
from stream_app.web.server import Server

CASES = Path(__file__).parent.parent / "cases"


class Site:
    """A server in a thread. Started again, it takes the same port."""

    def __init__(self, client, token=None, **limits):
        self.client, self._token, self._limits, self.url = client, token, limits, None
        self.start()
        self.http = httpx.Client(base_url=self.url + "api/", trust_env=False, timeout=60)

    def start(self):
        ready = threading.Event()

        def on_ready(url):
            self.url, self.port = url, httpx.URL(url).port
            ready.set()

        self.context = Context(self.client, **self._limits)
        port = self.port if self.url else 0
        self._server = Server(self.context, "127.0.0.1", port, self._token, on_ready)
        self._thread = threading.Thread(target=self._server.listen)
        self._thread.start()
        assert ready.wait(60)

    def stop(self):
        self._server.stop()
        self._thread.join()


@pytest.fixture
def embedded(tmp_path):
    with stream_app.connect(data=tmp_path / "data") as client:
        yield client


@pytest.fixture
def start_site(embedded):
    sites = []

    def start(client=embedded, **settings):
        sites.append(Site(client, **settings))
        return sites[-1]

    yield start
    for site in sites:
        site.http.close()
        site.stop()


@pytest.fixture
def site(start_site):
    return start_site()


@pytest.fixture
def students(embedded):
    """Paper 1's example at version 5. Returns the commands for versions 6 to 9."""
    commands = (CASES / "students.jsonl").read_bytes().splitlines()
    list(embedded.send_all(commands[:5]))
    return commands[5:]


@pytest.fixture(scope="module")
def browser():
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, programs), None)
    assert program, "Chromium is not on the PATH. Install it, or let scripts/test do so."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, start_site):
    """Fails the test on a script error, a breach of the page's policy or a request elsewhere."""
    faults = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if httpx.URL(request.url).host != "127.0.0.1":
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 1100}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", on_console)
        page.on("request", on_request)
        yield page
    assert not faults
