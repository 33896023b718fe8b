"""Runs JSON commands on a `Space`."""

import json

from stream_app import Space
from tests.oracle import DEFINITION, records_of, same

TOLERANCE = {
    "kind": "tolerance",
    "similarity": 0.5,
    "min_agree": 0.6,
    "max_oppose": 0.4,
    "max_unknown": 0.2,
}


def create(command):
    options = _among(command, "objects", "models", "min_support", "classes")
    return Space(command["decision"], command["beta"], **options)


def run(space, command):
    match command["type"]:
        case "add_structure":
            return space.add(command["name"], **structure_arguments(command))
        case "replace_structure":
            arguments = structure_arguments(command)
            if not command.get("keep_relation"):
                arguments.setdefault("relation", {"kind": "equivalence"})
            return space.replace(command["name"], **arguments)
        case "upsert":
            by_columns = "records" not in command and "remove" not in command
            return space.upsert(_table(command) if by_columns else records_of(command))
        case "remove_structure":
            return space.remove(command["name"])
        case "label_objects":
            return space.label_objects(command["labels"])
        case "add_objects":
            return space.add_objects(command["objects"], command["decision"], command["structures"])
        case "remove_objects":
            return space.remove_objects(command["objects"])
        case "put_model":
            return space.put_model(**_among(command, "name", "first", *DEFINITION))
        case "remove_model":
            return space.remove_model(command["name"])


def build(commands):
    space = create(commands[0])
    for command in commands[1:]:
        run(space, command)
    return space


def sets_of(space):
    return {
        model: {
            label: {"lower": space.lower(label, model), "upper": space.upper(label, model)}
            for label in space.classes
        }
        for model in space.models
    }


def structure_arguments(command):
    columns = {"using" if isinstance(command["columns"], list) else "columns": command["columns"]}
    return columns | _among(command, "relation", "objects")


def _table(upsert):
    labels = {"label": upsert["decision"]} if "decision" in upsert else {}
    return {"object": upsert["objects"], **labels, **upsert.get("columns", {})}


def _among(command, *names):
    return {name: command[name] for name in names if name in command}


def assert_same_table(space, oracle):
    """The stored columns' names and values, and the structures that use them."""
    values = space.values().to_pydict()
    assert values.pop("object") == oracle.ids
    assert values.keys() == space.columns.keys() == oracle.table.keys()
    for name, cells in values.items():
        right = oracle.cells(name)
        if str in map(type, cells) and set(map(type, right)) - {str, type(None)}:
            cells = [cell and json.loads(cell) for cell in cells]
        assert same(cells, right), (name, cells, right)
    for name, structure in oracle.structures.items():
        described = space.structures[name]
        stored = {column: column for column in described["columns"]}
        assert stored | described.get("stored_as", {}) == structure.stored
        assert described.get("follows", False) == structure.follows
        assert described["relation"] == structure.relation
