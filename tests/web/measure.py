"""Times the console on a small and a large space: python -m tests.web.measure"""

import time
from collections import defaultdict
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

import stream_app
from tests.web.driving import Site, launch

SIZES, STRUCTURES, RUNS = (1_000, 1_000_000), 20, 5
SHOWS = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"


def measure(browser, client, size):
    """Median seconds from each action until the page shows its result."""
    random, seconds = np.random.default_rng(1), defaultdict(list)
    labels = random.integers(0, 2, size)

    def add(name):
        client.add("s", name, np.digitize(random.normal(labels, 0.8), [-0.5, 0.2, 0.8, 1.5]))

    def timed(name, action, argument, selector, text):
        started = time.perf_counter()
        action(argument)
        page.wait_for_function(SHOWS, arg=[selector, text])
        seconds[name].append(time.perf_counter() - started)

    client.create("s", labels, 0.1, models=["consensus:0.8", "optimistic", "pessimistic"])
    for number in range(STRUCTURES):
        add(f"a{number}")
    for _ in range(RUNS):
        site, page = Site(client), browser.new_page()
        search, slider = page.get_by_label("Search by id"), page.get_by_role("slider")
        latest = client.summary("s")["version"]
        timed("Open the space", page.goto, f"{site.url}#/spaces/s", ".pager", "at version")
        timed("Add a structure and see it", add, f"b{latest}", ".pager", f"version {latest + 1}")
        timed("Search", search.fill, "777", ".objects tbody th", "777")
        timed("Explain", page.click, ".objects tbody button", "dialog", "Votes for class")
        page.keyboard.press("Escape")
        timed("Go to version 11: the charts", slider.fill, "11", ".caption", "Version 11")
        slider.fill(str(latest + 1))
        page.wait_for_selector(".objects[aria-busy=false]")
        timed("Go to version 12: the objects", slider.fill, "12", ".pager", "version 12")
        page.close()
        site.stop()
    return {name: median(times) for name, times in seconds.items()}


def main():
    results = []
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for size in SIZES:
            with TemporaryDirectory() as folder, stream_app.connect(data=folder) as client:
                results.append(measure(browser, client, size))
    small, large = results
    print(f"| | {SIZES[0]:,} objects | {SIZES[1]:,} objects | Ratio |\n|---|---|---|---|")
    for name in small:
        ratio = large[name] / small[name]
        print(f"| {name} | {small[name]:.2f} s | {large[name]:.2f} s | {ratio:.1f} |")


if __name__ == "__main__":
    main()
