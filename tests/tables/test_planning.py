import json
from dataclasses import fields

import pyarrow as pa
import pytest

from stream_app.errors import BadInput
from stream_app.tables.matching import Target, match
from stream_app.tables.options import ColumnOptions, ReadOptions
from stream_app.tables.planning import plan_columns

BINS = {"kind": "bins", "count": 5}
EQUIVALENCE = {"kind": "equivalence"}
MIXED = {"a": [0.5, 1.5], "b": ["x", "y"], "c": [1, 1], "class": [1, 2]}


def table_of(values):
    return {"a": values, "class": ["p"] * len(values)}


def relations(plan):
    return {structure.name: structure.relation for structure in plan.structures}


@pytest.mark.parametrize(
    ("values", "options", "relation"),
    [
        ([0.5, 0.5, 1], {}, BINS),
        ([1.0, 2.0, 1.0], {}, EQUIVALENCE),
        ([100 * i for i in range(10)] * 2, {}, EQUIVALENCE),
        (list(range(11)) * 2, {}, BINS),
        ([0] * 2000 + list(range(11)), {}, BINS),
        ([0.5, 1.5], {"bins": 3}, {"kind": "bins", "count": 3}),
        ([0.5, 1.5], {"exact": True}, EQUIVALENCE),
        (list(range(11)) * 2, {"text": "a"}, EQUIVALENCE),
    ],
)
def test_which_columns_are_cut_into_bins(load, values, options, relation):
    assert relations(load(table_of(values), **options)) == {"a": relation}


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "+2", "3.0", "1e0"], [1, 2, 3, 1]),
        (["127", "-128", "128"], [127, -128, 128]),
        (["9007199254740993", " 1"], [9007199254740993, 1]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "1\u00a0000"], [1234.5, 1000]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.234", "2"], [1.234, 2]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["007", "7"], ["007", "7"]),
        (["0x1F", "7"], ["0x1F", "7"]),
        (["1" * 25, "1" * 24 + "2"], ["1" * 25, "1" * 24 + "2"]),
        (["2", "3", "5more"], ["2", "3", "5more"]),
        (["None", "NA", "null"], ["None", "NA", "null"]),
        (["[0, 5]", "(5, 10]"], ["[0, 5]", "(5, 10]"]),
        (["wait...", "so..so"], ["wait...", "so..so"]),
    ],
)
def test_what_cells_mean(cells, texts, values):
    found = cells(table_of(texts))["a"]
    assert (found, isinstance(found[0], bool)) == (values, isinstance(values[0], bool))


def test_a_mark_before_three_digits_follows_the_file_or_asks(cells):
    assert cells("a;b;class\n1.234;0,5;p\n950;1;q\n")["a"] == [1234, 950]
    assert cells('a,b,class\n"1,234",0.5,p\n950,1,q\n')["a"] == [1234, 950]
    for content in ("a;class\n1.234;p\n950;q\n", 'a,class\n"1,234",p\n950,q\n'):
        with pytest.raises(BadInput, match=r"'a', row 2.*--decimal"):
            cells(content)
        assert {cells(content, decimal=mark)["a"][0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize(
    "values", [["1", "inf"], ["1.5", "NaN"], ["1", "1e999"], [1.0, float("inf")], ["1.5", "x"]]
)
def test_what_is_not_a_finite_number_is_named(load, values):
    with pytest.raises(BadInput, match=r"Column 'a', row 2: .* not a finite number"):
        load(table_of(values))


def test_numbers_with_units_are_not_silently_categories(cells):
    with pytest.raises(BadInput, match=r"'1.5 kg' is a number with a unit"):
        cells(table_of(["1.5 kg", "2 kg"]))
    assert cells(table_of(["1.5 kg", "2 kg"]), text="a")["a"] == ["1.5 kg", "2 kg"]


@pytest.mark.parametrize("values", [[-999, 1], [-999.0, 1.0], ["-999.0", "1"], [" -999 ", "1"]])
def test_a_numeric_marker_of_missing_values(cells, values):
    assert cells(table_of(values), missing=["-999"])["a"] == [None, 1]


@pytest.mark.parametrize("other", ["Yes", "yes.", "\uff59es"])
def test_lookalike_values_stop_until_the_user_decides(cells, other):
    values = [other, "yes", "yes", "no"]
    for table in (table_of(values), {"class": values}):
        with pytest.raises(BadInput, match=f"'{other}', 'yes'.*--letter-case"):
            cells(table)
    both = {"a": values, "class": values}
    assert cells(both, letter_case="keep") == both
    folded = ["yes", "yes", "yes", "no"]
    assert cells(both, letter_case="fold") == {"a": folded, "class": folded}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("name", [f"n{i}" for i in range(8)]),
        ("name", [f"n{i % 80}" for i in range(100)]),
        ("row", list(range(100, 150))),
        ("patient_id", [i * i for i in range(50)]),
    ],
)
def test_an_id_like_column_is_skipped_with_a_note(load, name, values):
    table = {name: values, "class": [1] * len(values)}
    plan = load(table, exact=True)
    assert plan.structures == []
    assert f"Skipped '{name}'" in plan.notes[0]
    assert list(relations(load(table, keep=name))) == [name]


def test_distinct_measurements_are_cut_and_raw_ones_draw_a_warning(load):
    table = table_of([i * i for i in range(50)])
    assert relations(load(table)) == {"a": BINS}
    assert "alone in their granule" in load(table, exact=True).notes[0]


def test_constant_and_empty_columns_and_one_class(load):
    plan = load("a,b,class\n7,,p\n7,?,p\n")
    assert [(each.name, each.note[:8]) for each in plan.structures] == [("a", "constant")]
    assert "'b': every value is missing" in plan.notes[0]
    assert "one class only" in plan.notes[1]


def test_many_long_names_and_more_columns_than_rows(load):
    names = [f"{'a long name ' * 20}{i}" for i in range(820)]
    plan = load(",".join([*names, "class"]) + "\n" + "1," * 820 + "p\n" + "2," * 820 + "q\n")
    assert list(relations(plan)) == names


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "2.0", None], [1, 2, None]),
        (["1", "2.0", "?"], ["1", "2", None]),
        (["0.50", "1.0", "10"], ["0.5", "1", "10"]),
        ([0.5, 1.0, 10], ["0.5", "1", "10"]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "False"], ["true", "false"]),
    ],
)
def test_class_names(cells, labels, expected):
    assert cells({"class": labels})["class"] == expected


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"class": [i / 7 for i in range(50)]}, {}, "needs a column of classes"),
        ({"clas": [1]}, {}, "no column 'class'.*Did you mean 'clas'"),
        ({"Class": [1], "CLASS": [1]}, {}, "any of 'Class', 'CLASS'"),
        (table_of(["x", "y", "x"]), {"id": "a"}, "repeats ids: 'x'.*rows 1 and 3"),
        (table_of(["x", ""]), {"id": "a"}, "row 2: the id is missing"),
        (MIXED, {"id": "class"}, "both --id and --decision"),
        (MIXED, {"ignore": "z"}, r"no column 'z' \(--ignore\)"),
        (MIXED, {"group": "a,class"}, "--group cannot use"),
        (MIXED, {"group": "a,A"}, "twice"),
        (MIXED, {"group": "c=a,b"}, "Two structures would be named 'c'"),
    ],
)
def test_mistakes_are_named(load, table, options, message):
    with pytest.raises(BadInput, match=message):
        load(table, **options)


def test_choosing_columns(load):
    assert list(relations(load(MIXED, ignore="A, c"))) == ["b"]
    assert list(relations(load(MIXED, only=["c", "a"]))) == ["a", "c"]


def test_groups_and_pairs_cut_only_their_measurements(load):
    partly = {"kind": "bins", "count": {"a": 5}}
    assert relations(load(MIXED, group="g=a,b")) == {"g": partly, "c": EQUIVALENCE}
    assert relations(load(MIXED, pairs=True)) == {"a+b": partly, "a+c": partly, "b+c": EQUIVALENCE}


def test_a_group_can_name_a_column_that_holds_a_comma(load):
    plan = load({"x,y": [1], "z=1": [2], "class": [1]}, group='"x,y",z=1')
    assert list(plan.structures[0].columns) == ["x,y", "z=1"]


def test_pairs_are_limited(load, monkeypatch):
    monkeypatch.setattr("stream_app.tables.planning.MAX_PAIRS", 2)
    with pytest.raises(BadInput, match="--pairs would make 3"):
        load(MIXED, pairs=True)


def test_a_plan_is_plain_data(load):
    for structure in load(MIXED).structures:
        assert json.loads(json.dumps(structure.source)) == structure.source
        assert all(isinstance(values, pa.Array) for values in structure.columns.values())


OBJECTS = pa.array(["007", "7", "x", "y"])


def added(table, id, objects=OBJECTS):
    options, target = ColumnOptions(id=id), Target(objects, pa.nulls(len(objects), pa.string()))
    return plan_columns(table, options, match(table, options, target))


def test_added_rows_are_matched_by_id_or_by_order(read):
    for content, id in (("id,a\ny,1\n7,2\n007,1\nx,2\n", "ID"), ("a\n1\n2\n2\n1\n", None)):
        (structure,) = added(read(content), id).structures
        assert structure.columns["a"].to_pylist() == [1, 2, 2, 1]


@pytest.mark.parametrize("fault", [None, "9999", "", "7"])
@pytest.mark.parametrize("spelled", ["{}", "p{}"])
@pytest.mark.parametrize("count", [8, 3000])
def test_shuffled_ids_are_noticed_despite_a_fault(read, count, spelled, fault):
    objects = [spelled.format(number) for number in range(1, count + 1)]
    ids = objects[::-1]
    ids[0] = ids[0] if fault is None else fault and spelled.format(fault)
    with pytest.raises(BadInput, match="'who' holds the space's ids in another order"):
        added(read({"who": ids, "a": [0, 1] * (count // 2)}), None, pa.array(objects))


def test_small_numbers_are_not_taken_for_the_ids_of_numbered_objects(read):
    ages = [18 + 7 * row % 60 for row in range(100)]
    objects = pa.array([str(number) for number in range(1, 101)])
    (structure,) = added(read({"age": ages}), None, objects).structures
    assert structure.columns["age"].to_pylist() == ages


@pytest.mark.parametrize(
    ("content", "id", "message"),
    [
        ("id,a\n7,1\nx,1\ny,1\nz,1\n", "id", "ids unknown to the space: 'z'"),
        ("id,a\n7,1\n7,1\n", "id", "repeats ids: '7'"),
        ("a\n1\n1\n", None, "2 rows, but the space has 4"),
        ("id,a\ny,1\n7,2\n007,1\nx,2\n", None, "ids in another order. Give --id"),
        ("name\np\nq\nr\ns\n", None, "no column to add.*--keep"),
    ],
)
def test_added_rows_that_do_not_fit_are_named(read, content, id, message):
    with pytest.raises(BadInput, match=message):
        added(read(content), id)


def test_options_can_become_flags():
    options = [*fields(ReadOptions), *fields(ColumnOptions)]
    assert len({option.name for option in options}) == len(options)
    assert all(option.metadata["help"] for option in options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("delimiter", "ab"),
        ("encoding", "base64"),
        ("decimal", ";"),
        ("skip_rows", -1),
        ("letter_case", "upper"),
        ("bins", 1),
        ("edges", "a=2,1"),
        ("edges", "a=nan"),
        ("edges", "1,2"),
        ("relative_error", float("nan")),
        ("similarity", 1.5),
        ("min_agree", 0.5),
        ("max_unknown", 0.5),
    ],
)
def test_a_bad_option_is_named_as_its_flag(load, name, value):
    with pytest.raises(BadInput, match=f"--{name.replace('_', '-')} must be"):
        load(MIXED, **{name: value})
