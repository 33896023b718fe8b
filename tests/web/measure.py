"""Times the console on a small and a large space, in turns: python -m tests.web.measure

It uses the cluster that the environment names, or else a temporary embedded file.
"""

import os
import time
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
from playwright.sync_api import sync_playwright

import stream_app
from stream_app.client.loading import DEFAULT_MODELS
from tests.web.driving import Site, launch

SIZES, STRUCTURES, RUNS = (1_000, 1_000_000), 20, 5
SHOWS = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"


class Sample:
    def __init__(self, client, size):
        self.client, self.name, self._random = client, uuid4().hex, np.random.default_rng(1)
        self._labels = self._random.integers(0, 2, size)
        ids = [f"patient-{number}" for number in range(size)]
        client.create(self.name, self._labels, 0.1, ids, DEFAULT_MODELS)
        for number in range(STRUCTURES):
            self.add(f"a{number}")

    def add(self, name):
        values = self._random.normal(self._labels, 0.8)
        self.client.add(self.name, name, np.digitize(values, [-0.5, 0.2, 0.8, 1.5]))


def visit(browser, sample):
    """Seconds from each action until the page shows its result, with a new server and page."""
    site, page, seconds = Site(sample.client), browser.new_page(), {}
    search, slider = page.get_by_label("Search by id"), page.get_by_role("slider")
    url, new = (
        f"{site.url}#/spaces/{sample.name}",
        sample.client.summary(sample.name)["version"] + 1,
    )

    def timed(name, action, argument, selector, text):
        started = time.perf_counter()
        action(argument)
        page.wait_for_function(SHOWS, arg=[selector, text])
        seconds[name] = time.perf_counter() - started

    try:
        timed("Open the space", page.goto, url, ".pager", "at version")
        timed("Add a structure and see it", sample.add, f"b{new}", ".pager", f"version {new}")
        timed("Search", search.fill, "777", ".objects tbody th", "777")
        timed("Explain an object", page.click, ".objects tbody button", "dialog", "Votes for")
        page.keyboard.press("Escape")
        timed("List the objects of version 12", slider.fill, "12", ".pager", "version 12")
        timed("Move the charts to version 11", slider.fill, "11", ".caption", "Version 11")
    finally:
        page.close()
        site.stop()
    return seconds


def main():
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        data = None if os.environ.get("ROUGHSTREAM_KAFKA") else folder
        with stream_app.connect(data=data) as client:
            browser, samples = launch(playwright), [Sample(client, size) for size in SIZES]
            runs = [[visit(browser, sample) for sample in samples] for _ in range(RUNS)]
    print(f"| | {SIZES[0]:,} objects | {SIZES[1]:,} objects | Ratio |\n|---|---|---|---|")
    for name in runs[0][0]:
        small, large = (median(each[name] for each in visits) for visits in zip(*runs, strict=True))
        print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |")


if __name__ == "__main__":
    main()
