"""What `Space` shows: its documentation, its regions and its notebook display."""

import doctest
from pathlib import Path
from xml.etree import ElementTree

import pytest

from stream_app import Space
from stream_app.core import space as space_module
from stream_app.core.approximation import models, theorems, votes
from tests.core.driving import TOLERANCE, build
from tests.oracle import read_case

DOCS = Path(__file__).parents[2] / "docs"
REGIONS = ["accept", "defer", "conflict", "reject"]


@pytest.mark.parametrize("module", [space_module, votes, models, theorems])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", ["model.md", "analysis.md", "learning.md"])
def test_examples_in_the_docs(page):
    # A closing fence would otherwise count as expected output.
    text = (DOCS / page).read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples)
    assert attempted > failed == 0


def test_regions_partition_the_objects_and_agree_with_the_table_and_the_measures():
    space = build(read_case("conflict")[0])
    table, seen = space.to_arrow().to_pydict(), set()
    assert table["object"] == space.objects
    for model in space.models:
        for label, measures in space.measures(model)["classes"].items():
            members = {region: space.region(label, region, model) for region in REGIONS}
            found = [(x, region) for region in REGIONS for x in members[region]]
            assert sorted(found) == sorted(
                zip(space.objects, table[f"{model}/{label}"], strict=True)
            )
            assert [measures[region] for region in REGIONS] == list(map(len, members.values()))
            seen.update(region for _, region in found)
    assert seen == set(REGIONS)


def test_without_structures_there_are_no_regions_or_measures():
    space = Space(["a", "b"], 0)
    assert [space.region("a", region) for region in REGIONS] == [[]] * 4
    assert space.to_arrow().column_names == ["object"]
    assert space.measures()["dependence"] is None


def test_a_change_keeps_its_members_when_the_space_moves_on():
    space = Space(["a", "a", "b"], 0, models="optimistic")
    first, *_ = space.add("p", [1, 1, 2]).sets
    space.remove_objects(["1"])
    space.add("q", [1, 1])
    assert (first.label, first.side, first.added, first.size) == ("a", "lower", ["1", "2"], 2)


def test_objects_join_a_tolerance_structure_before_any_has_a_label():
    space = Space([None, None], 0)
    space.add("t", {"p": [1, 2], "q": [1, 2]}, TOLERANCE)
    rows = {"t": {"p": [1], "q": [1]}}
    assert space.classify(rows)["reason"].to_pylist() == ["no lower vote"]
    space.add_objects(["3"], [None], rows)
    space.label_objects({"1": "a"})
    assert space.lower("a") == ["1", "3"]


def displayed(space):
    table = ElementTree.fromstring(space._repr_html_())
    return table.findtext("caption"), [[cell.text for cell in row] for row in table.iter("tr")]


def test_the_notebook_display_keeps_a_label_as_text():
    space = Space(["<b>&", "<b>&", "c"], 0.1, models="optimistic")
    header = ["model", "class", *REGIONS, "roughness"]
    assert displayed(space)[1] == [header]
    space.add("p", [1, 2, 2])
    assert displayed(space) == (
        "Space: 3 objects, 2 classes, 1 structures, beta 0.1",
        [
            header,
            ["optimistic", "<b>&", "1", "2", "0", "0", "0.667"],
            ["optimistic", "c", "0", "2", "0", "1", "1.000"],
        ],
    )


def test_the_notebook_display_says_how_many_classes_it_leaves_out():
    space = Space(range(1020), 0, models="optimistic")
    space.add("p", range(1020))
    rows = displayed(space)[1]
    assert (len(rows), rows[-1]) == (22, ["optimistic", "and 1,000 more"])
