"""Sizes on either side of a word, a kernel's block or an integer width, against plain NumPy."""

import numpy as np
import pytest

from stream_app import Space

MODELS = ["optimistic", "pessimistic", "consensus:0.6"]
UNLABELLED = -1


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


def expected_sets(labels, columns, classes):
    """Flags by model, side, object and class, at beta 1/4."""
    lowers, uppers, labelled = [], [], labels != UNLABELLED
    for column in columns:
        table = np.zeros((column.max() + 1, classes), np.int64)
        np.add.at(table, (column[labelled], labels[labelled]), 1)
        members, total = table[column], table.sum(axis=1, keepdims=True)[column]
        lowers.append((4 * members >= 3 * total) & (total > 0))
        uppers.append((4 * members > total) | (total == 0))
    tally = np.sum(lowers, axis=0)
    winners = (5 * tally >= 3 * tally.sum(axis=1, keepdims=True)) & (tally > 0)
    return {
        "optimistic": (np.any(lowers, axis=0), np.all(uppers, axis=0)),
        "pessimistic": (np.all(lowers, axis=0), np.any(uppers, axis=0)),
        "consensus:0.6": (winners, winners | ~winners.any(axis=1, keepdims=True)),
    }


def assert_matches(space, labels, columns, ids=None):
    ids = (np.arange(len(labels)) + 1 if ids is None else ids).astype(str)
    assert space.classes == list(map(str, np.unique(labels[labels != UNLABELLED])))
    for model, (lower, upper) in expected_sets(labels, columns, labels.max() + 1).items():
        for label, measures in space.measures(model)["classes"].items():
            index = int(label)
            assert space.lower(label, model) == ids[lower[:, index]].tolist()
            assert space.upper(label, model) == ids[upper[:, index]].tolist()
            assert measures["accept"] == np.sum(lower[:, index] & upper[:, index])
            assert measures["reject"] == np.sum(~lower[:, index] & ~upper[:, index])


def data(objects, classes=3, granules=None, structures=3):
    """Every class and granule occurs, and the columns agree with the labels only in part."""
    random = np.random.default_rng(objects)
    labels = np.arange(objects) % classes
    labels[classes:][random.random(objects - classes) < 0.1] = UNLABELLED
    granules = granules or objects // 3 + 1
    columns = random.integers(0, granules, (structures, objects))
    columns = np.where(random.random(columns.shape) < 0.3, labels % granules, columns)
    columns[:, -granules:] = np.arange(granules)
    return labels, columns


def decision_of(labels):
    return np.ma.masked_equal(labels, UNLABELLED)


def space_of(labels, columns):
    space = Space(decision_of(labels), 0.25, models=MODELS)
    for number, column in enumerate(columns):
        space.add(str(number), column)
    return space


@pytest.mark.parametrize("objects", [3, *around(8, 64, 128, 1024, 2048, 4096, 8192)])
def test_objects(objects):
    labels, columns = data(objects)
    assert_matches(space_of(labels, columns), labels, columns)


@pytest.mark.parametrize("classes", [1, 2, *around(4, 8, 32, 64, 256)])
def test_classes(classes):
    labels, columns = data(600, classes)
    assert_matches(space_of(labels, columns), labels, columns)


@pytest.mark.parametrize("granules", [1, *around(256, 65_536)])
def test_granules(granules):
    labels, columns = data(granules + 500, 2, granules, structures=1)
    assert_matches(space_of(labels, columns), labels, columns)


def test_more_votes_than_a_byte_counts():
    labels, columns = data(70, 2, structures=2)
    columns = columns.repeat([256, 171], axis=0)
    assert_matches(space_of(labels, columns), labels, columns)


@pytest.mark.parametrize("before", around(64, 4096))
@pytest.mark.parametrize("added", [1, 64, 200])
def test_objects_join_and_leave_across_a_boundary(before, added):
    labels, columns = data(before + added)
    space, ids = space_of(labels[:before], columns[:, :before]), np.arange(len(labels)) + 1
    rows = {str(number): column[before:] for number, column in enumerate(columns)}
    space.add_objects(ids[before:], decision_of(labels[before:]), rows)
    assert_matches(space, labels, columns)

    staying = abs(ids - before) > 2
    space.remove_objects(ids[~staying])
    assert_matches(space, labels[staying], columns[:, staying], ids[staying])


@pytest.mark.parametrize("size", [4, 32, 255, 256])
def test_one_more_class_and_granule_widen_the_codes_and_leave_again(size):
    labels = np.append(np.arange(2 * size) % size, size)
    columns = np.array([labels, np.append(np.arange(2 * size) // 2, size)])
    space = space_of(labels[:-1], columns[:, :-1])
    space.add_objects([len(labels)], [size], {"0": [size], "1": [size]})
    assert_matches(space, labels, columns)

    space.label_objects({len(labels): None})
    labels[-1] = UNLABELLED
    assert_matches(space, labels, columns)


@pytest.mark.parametrize("edges", around(64, 255))
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_bin_edges(edges, dtype):
    labels, (values,) = data(900, granules=2 * edges + 2, structures=1)
    gaps = np.arange(len(values)) % 50 == 0
    space = Space(decision_of(labels), 0.25, models=MODELS)
    relation = {"kind": "bins", "edges": list(range(0, 2 * edges, 2)), "missing": "value"}
    space.add("p", np.ma.array(values.astype(dtype), mask=gaps), relation)
    bins = np.minimum((values + 1) // 2, edges)
    assert_matches(space, labels, [np.where(gaps, edges + 1, bins)])
