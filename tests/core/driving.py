"""Runs JSON commands on a `Space`."""

from stream_app import Space

TOLERANCE = {
    "kind": "tolerance",
    "similarity": 0.5,
    "min_agree": 0.6,
    "max_oppose": 0.4,
    "max_unknown": 0.2,
}


def create(command):
    options = {key: command[key] for key in ("objects", "models", "min_support") if key in command}
    return Space(command["decision"], command["beta"], **options)


def run(space, command):
    match command["type"]:
        case "add_structure":
            return space.add(command["name"], command["columns"], command.get("relation"))
        case "replace_structure":
            return space.replace(command["name"], command["columns"], command.get("relation"))
        case "remove_structure":
            return space.remove(command["name"])
        case "label_objects":
            return space.label_objects(command["labels"])
        case "add_objects":
            return space.add_objects(command["objects"], command["decision"], command["structures"])
        case "remove_objects":
            return space.remove_objects(command["objects"])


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
