"""The console in Chromium."""

from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

import stream_app
from stream_app.web.context import SUBSCRIBERS

REGIONS = ("accept", "defer", "conflict", "reject")
SERIES = """index => Chart.getChart(document.querySelectorAll("canvas")[index])
    .data.datasets.map(dataset => dataset.data)"""
HIDE = """value => {
    Object.defineProperty(document, "hidden", {value, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def visit(page, site, space="students", query="?class=2"):
    page.goto(f"{site.url}#/spaces/{quote(space, safe='')}{query}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Table", exact=True).set_input_files(file)


def expect_version(page, snapshot, model="optimistic", label="2"):
    """The tiles and the object table agree with the client."""
    sizes = snapshot.summary["models"][model]["classes"][label]
    expect(page.locator(".tile strong")).to_have_text([f"{sizes[each]:,}" for each in REGIONS])
    expect(page.locator(".pager")).to_contain_text(f"at version {snapshot.version}")
    regions = snapshot.to_arrow()[f"{model}/{label}"][:10].to_pylist()
    expect(page.locator(".objects .badge")).to_contain_text(regions)


def test_upload_from_an_empty_server_to_a_space_with_more_columns(page, site):
    page.goto(site.url)
    expect(page.get_by_text("No spaces yet")).to_be_visible()
    page.get_by_role("link", name="Upload a table").first.click()
    rows = [f"p{n},{n}.5,{'ab'[n % 2]},{n % 3},{'yn'[n < 9]}" for n in range(30)]
    choose_file(page, "trial.csv", "\n".join(["who,dose,arm,site,cured", *rows, "Total,9,,,"]))
    expect(page.get_by_role("alert")).to_contain_text("--skip-footer")
    page.locator(".mentioned").get_by_label("--skip-footer").fill("1")
    page.keyboard.press("Tab")
    readings = page.locator(".preview td:nth-child(3)")
    expect(readings).to_contain_text(
        ["Left out", "5 equal-freq", "Categories", "3 dis", "decision"]
    )
    page.get_by_label("Object ids").select_option("who")
    expect(readings.first).to_have_text("The objects' ids")
    page.get_by_label("Use site").uncheck()
    expect(readings.nth(3)).to_have_text("Left out")
    assert site.client.spaces() == []
    press(page, "Load 2 structures")
    expect(page.locator(".feed strong")).to_contain_text(["Added arm", "Added dose", "Created"])
    expect_version(page, site.client.snapshot("trial"), "consensus:0.8", "n")
    assert site.client.snapshot("trial").objects[0] == "p0"

    page.get_by_role("link", name="Add columns").click()
    choose_file(page, "more.csv", "ward\n" + "east\nwest\n" * 15)
    press(page, "Load 1 structure")
    expect(page.locator(".feed strong").first).to_have_text("Added ward")

    page.get_by_role("link", name="Upload", exact=True).click()
    choose_file(page, "trial.csv", "a,d\nx,1\nx,2\n")
    press(page, "Load 1 structure")
    expect(page.get_by_role("alert")).to_contain_text("already a space 'trial'")


def test_a_file_that_is_too_large_or_has_changed_is_explained(page, start_site, tmp_path):
    (path := tmp_path / "t.csv").write_text("a,d\n" + "x,1\n" * 5_000_000)
    page.goto(start_site(upload_bytes=1000).url + "#/upload")
    page.get_by_label("Table", exact=True).set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("limit of 1,000 bytes")
    path.write_text("a,d\nx,1\nx,2\n")
    page.get_by_label("Table", exact=True).set_input_files(path)
    expect(page.locator(".preview")).to_contain_text("2 rows")
    path.unlink()
    press(page, "Load 1 structure")
    expect(page.get_by_role("alert")).to_contain_text("choose it again")


def test_the_feed_describes_an_upsert(page, site, students):
    visit(page, site)
    records = [{"object": "x99"}, {"object": "x1", "remove": True}]
    outcome = site.client.upsert("students", records)
    latest = page.locator(".feed li").first
    expect(latest).to_contain_text("Upserted recordsNow 8 objects (1 joined, 1 left).")
    expect(latest.locator("time")).to_have_attribute("datetime", outcome.time)


def test_live_updates_survive_a_hidden_tab_and_a_restart(page, site, students):
    visit(page, site)
    expect_version(page, site.client.snapshot("students"))
    site.client.send(students[0])
    expect_version(page, site.client.snapshot("students"))
    latest = page.locator(".feed li").first
    expect(latest).to_contain_text("Added a5The lower set gained 1.")
    expect(latest).to_contain_text("+1 accept")
    site.client.send(students[0])
    expect(latest).to_contain_text("Rejected add_structure a5There is already a structure 'a5'")

    page.evaluate(HIDE, True)
    while site.context.seats.value < SUBSCRIBERS:
        page.wait_for_timeout(20)
    site.client.send(students[0])
    page.evaluate(HIDE, False)
    expect(page.locator(".feed li")).to_have_count(8)

    site.stop()
    expect(page.get_by_text("Disconnected")).to_be_visible()
    site.client.send(students[1])
    site.start()
    expect(page.locator(".status")).to_have_text("Live")
    expect_version(page, site.client.snapshot("students"))
    expect(page.locator(".feed li")).to_have_count(9)
    history = [site.client.summary("students", at)["models"]["optimistic"] for at in range(1, 8)]
    sizes = [measures["classes"]["2"] for measures in history]
    assert page.evaluate(SERIES, 0) == [[each[region] for each in sizes] for region in REGIONS]
    dependence = [measures["dependence"] for measures in history]
    assert page.evaluate(SERIES, 1) == [dependence, [each["roughness"] for each in sizes]]


def test_time_travel_and_explain_by_keyboard(page, site, students):
    visit(page, site)
    page.get_by_role("slider").press("Home")
    page.keyboard.press("ArrowRight")
    expect_version(page, site.client.snapshot("students", 2))
    site.client.send(students[0])
    expect(page.locator(".caption")).to_have_text("Version 2 of 6 · Added a1")
    page.wait_for_url("**at=2")
    page.reload()
    expect_version(page, site.client.snapshot("students", 2))

    page.get_by_label("Search by id").fill("X5")
    expect(page.locator(".objects tbody th")).to_have_text(["x5"])
    row, votes = page.get_by_role("button", name="x5"), page.locator(".votes tbody tr")
    row.press("Enter")
    expect(votes).to_have_text(["a1a1 = 11 of 3?upper only"])
    page.keyboard.press("Escape")
    expect(row).to_be_focused()
    page.get_by_role("button", name="Latest").press("Enter")
    expect(page.locator(".pager")).to_contain_text("at version 6")
    row.press("Enter")
    expect(votes).to_have_count(5)
    expect(votes.last).to_contain_text("2 of 2✓lower and upper")
    expect(page.get_by_role("dialog")).to_contain_text("v6 Added a5")
    press(page, "Close")

    page.get_by_label("Search by id").clear()
    page.get_by_label("Model").select_option("pessimistic")
    page.get_by_role("button", name="Defer").press("Space")
    deferred = site.client.snapshot("students").region("2", "defer", "pessimistic")
    expect(page.locator(".objects tbody th")).to_have_text(deferred)
    chart = page.get_by_role("img", name="Regions by version")
    chart.click(position={"x": 0.45 * chart.bounding_box()["width"], "y": 100})
    expect(page.locator(".status")).to_have_text("Viewing version 3")
    press(page, "Latest")
    press(page, "Replay")
    expect(page.locator(".status")).to_contain_text("Viewing version")
    expect(page.locator(".status")).to_have_text("Live")


def test_a_failing_audit_names_the_difference_and_can_be_repaired(page, site, students, database):
    visit(page, site)
    expect(page.locator(".pager")).to_be_visible()
    press(page, "Audit")
    press(page, "Check every version")
    expect(page.locator(".audit")).to_contain_text("at every version up to 5")
    database("UPDATE cache SET value = x'e4' WHERE field = 'optimistic:lower:2'")
    press(page, "Audit")
    difference = "the optimistic lower set of class '2' in the cache wrongly has 1 ('x1')"
    expect(page.get_by_role("alert")).to_contain_text(difference)
    press(page, "Rebuild the cache")
    expect(page.locator(".audit")).to_contain_text("Audit passed")


def test_names_stay_text_and_fit_a_phone(page, site):
    markup = "<img src=x>" + "long" * 30
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, site, "..", "")
    expect(page.get_by_text("No such space yet")).to_be_visible()
    site.client.create("..", [None], 0)
    expect(page.get_by_text("No structures yet")).to_be_visible()
    site.client.add("..", "a", [1])
    expect(page.locator(".pager")).to_contain_text("at version 2")
    press(page, "1")
    expect(page.get_by_role("dialog")).to_contain_text("no class to vote for")
    press(page, "Close")
    name = f"../?#%2F{markup}"
    site.client.create(name, [markup, "constructor", "__proto__"], 0, [markup, "b", "c"])
    site.client.add(name, markup, [markup, "b", "c"])

    def check():
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("link", name="Spaces").click()
    expect(page.locator(".spaces li")).to_have_count(2)
    check()
    page.get_by_role("link", name=markup).click()
    expect(page.locator("h1")).to_have_text(name)
    for label in ("constructor", "__proto__", markup):
        page.get_by_label("Class").select_option(label)
        expect_version(page, site.client.snapshot(name), label=label)
    page.get_by_role("button", name=markup).click()
    expect(page.locator(".votes")).to_contain_text(markup)
    check()


def test_the_page_asks_for_the_token(page, start_site, students):
    site = start_site(token="right")
    visit(page, site)
    page.get_by_label("Token").fill("wrong")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    page.get_by_label("Token").fill("right")
    press(page, "Continue")
    expect_version(page, site.client.snapshot("students"))


@pytest.mark.slow
def test_a_large_space_with_many_classes_costs_the_page_a_few_kilobytes(page, site):
    labels = np.arange(200_000) % 60
    site.client.create("big", labels, 0.1)
    site.client.add("big", "a", np.minimum(labels, 30))
    visit(page, site, "big", "?class=7")
    expect_version(page, site.client.snapshot("big"), label="7")
    page.get_by_label("Class").select_option("45")
    expect_version(page, site.client.snapshot("big"), label="45")
    page.get_by_label("Search by id").fill("200000")
    expect(page.locator(".objects tbody th")).to_have_text(["200000"])
    entries = page.evaluate("performance.getEntriesByType('resource').map(each => each.toJSON())")
    assert 0 < sum(each["decodedBodySize"] for each in entries if "/api/" in each["name"]) < 50_000


@pytest.mark.slow
def test_the_history_shows_while_the_cache_is_rebuilding(
    page, start_site, cluster_environment, space
):
    kafka, redis = (cluster_environment[f"ROUGHSTREAM_{name}"] for name in ("KAFKA", "REDIS"))
    with stream_app.connect(kafka=kafka, redis=redis) as client:
        client.create(space, [1, 2], 0)
        client.add(space, "a", [1, 2])
    # No worker fills this database.
    with stream_app.connect(kafka=kafka, redis=redis + "?db=9", timeout=0.3) as client:
        site = start_site(client)
        visit(page, site, space)
        expect(page.locator(".objects")).to_contain_text("Rebuilding from the log")
        expect(page.locator(".tile strong")).to_have_text(["1", "0", "0", "1"])
        site.stop()


def test_a_compacted_space_begins_at_its_oldest_version_and_a_deleted_one_goes(
    page, site, students
):
    client = site.client
    client.compact(0)
    client.send_all(students[:2])
    visit(page, site)
    expect_version(page, client.snapshot("students"))
    expect(page.locator(".feed button.version")).to_have_text(["v7", "v6", "v5"])
    expect(page.get_by_text("6 structures")).to_be_visible()
    page.get_by_label("Version", exact=True).press("Home")
    expect_version(page, client.snapshot("students", 5))
    client.delete("students")
    expect(page.get_by_text("No such space yet")).to_be_visible()
    expect(page.locator(".feed strong")).to_have_text(["Deleted the space"])
    client.create("students", ["1", "2"], 0)
    client.add("students", "a", [1, 2])
    visit(page, site)
    expect_version(page, client.snapshot("students"))
