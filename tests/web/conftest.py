import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import stream_app
from stream_app.backends.sqlite.database import FILE_NAME
from tests.web.driving import Site, launch

CASES = Path(__file__).parent.parent / "cases"


@pytest.fixture
def embedded(tmp_path):
    with stream_app.connect(data=tmp_path / "data") as client:
        yield client


@pytest.fixture
def database(embedded):
    """Runs SQL on the embedded file, to damage it."""

    def run(statement):
        with closing(sqlite3.connect(embedded.deployment.data / FILE_NAME)) as sql, sql:
            assert sql.execute(statement).rowcount

    return run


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
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield launch(playwright)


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
