"""The files in schemas/ are current, well formed, and true of what really travels."""

import json
import sys

import jsonschema_rs
import pytest
from confluent_kafka.admin import AdminClient, ConfigResource

from stream_app.contract import chunks
from stream_app.contract.commands import parse_command
from stream_app.errors import Refusal
from tests.interop.outside import COMMANDS, ROOT, blocks, page, run

SCHEMAS = ROOT / "schemas"
CREATE = {"type": "create_space", "space": "s", "decision": [1, 2], "beta": 0.1}
ADD = {"type": "add_structure", "space": "s", "name": "a", "columns": {"a": [1, 2]}}
TOLERANCE = {"similarity": 0.5, "min_agree": 1, "max_oppose": 0, "max_unknown": 0}


def load(name):
    return json.loads((SCHEMAS / name).read_text())


def closed(schema):
    """The same schema, except that a field which it does not name is an error."""
    if not isinstance(schema, dict):
        return schema
    inner = {name: closed(value) for name, value in schema.items()}
    return {"additionalProperties": False, **inner} if "properties" in schema else inner


def require_described(channel, name, key, headers, payload):
    document = closed(load("asyncapi.json"))
    message = document["components"]["messages"][name]
    assert name in document["channels"][channel]["messages"]
    jsonschema_rs.validate(message["bindings"]["kafka"]["key"], key)
    jsonschema_rs.validate(message.get("headers", {"maxProperties": 0}), headers)
    root = {"components": document["components"], "allOf": [message["payload"]]}
    jsonschema_rs.Draft7Validator(root).validate(payload)


def test_the_files_are_current(tmp_path):
    run({}, sys.executable, "-m", "stream_app.contract.schemas", tmp_path)
    fresh, kept = ({f.name: f.read_text() for f in each.iterdir()} for each in (tmp_path, SCHEMAS))
    assert kept == fresh, "run: python -m stream_app.contract.schemas schemas"


def test_the_official_parser_takes_the_asyncapi_document_and_no_broken_one(tmp_path):
    text = (SCHEMAS / "asyncapi.json").read_text()
    faults = {
        "schemas/SetChange": "schemas/Nothing",
        '"action": "send"': '"action": "publish"',
        '"retention.ms": -1': '"retention.ms": "for ever"',
        '"type": "integer"': '"type": "whole"',
    }
    broken = [tmp_path / f"{number}.json" for number in range(len(faults))]
    for path, fault in zip(broken, faults.items(), strict=True):
        path.write_text(text.replace(*fault))
    modules = {"NODE_PATH": str(ROOT / ".venv/node/node_modules")}
    script = "tests/interop/parse_asyncapi.cjs"
    ours, *others = json.loads(run(modules, "node", script, SCHEMAS / "asyncapi.json", *broken))
    assert ours["problems"] == []
    assert set(ours["messages"]) == json.loads(text)["components"]["messages"].keys()
    assert [each["messages"] for each in others] == [None] * len(faults)


def test_the_commands_of_the_worked_cases_fit_the_schema():
    validator = jsonschema_rs.validator_for(load("command.schema.json"))
    files = [path for path in (ROOT / "tests/cases").glob("*.jsonl") if len(path.suffixes) == 1]
    assert files
    for path in files:
        for line in path.read_text().splitlines():
            validator.validate(json.loads(line))


@pytest.mark.parametrize(
    "command",
    [
        CREATE | {"beta": 0.5},
        CREATE | {"models": ["hopeful"]},
        CREATE | {"space": ""},
        CREATE | {"decision": None},
        CREATE | {"type": "drop_space"},
        ADD | {"relaton": None},
        ADD | {"columns": {}},
        ADD | {"expected_version": -1},
        ADD | {"relation": {"count": 5}},
        ADD | {"relation": TOLERANCE},
        ADD | {"relation": {"kind": "tolerance"}},
    ],
)
def test_the_schema_refuses_what_the_service_refuses(command):
    assert not jsonschema_rs.is_valid(load("command.schema.json"), command)
    with pytest.raises(Refusal):
        parse_command(command)


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_every_kind_of_command_and_outcome_is_described(wire, space, encoding):
    lines = blocks(page("contract.md"), "json")[0].splitlines()
    commands = [json.loads(line) | {"space": space} for line in lines]
    commands[0]["encoding"] = encoding
    intervals = {"columns": {"a": [[1, 2], None, 3]}, "relation": {"kind": "tolerance"} | TOLERANCE}
    by_id = {"space": space, "objects": ["ann", "cy", "di"]}
    commands += [commands[1], commands[-1], ADD | by_id | intervals]
    commands += [{"type": kind, "space": space} for kind in ("make_checkpoint", "delete_space")]
    commands += [{"type": "restore_space", "space": space, "content": "", "used_ids": ""}]
    for command in commands:
        jsonschema_rs.validate(load("command.schema.json"), command)
        require_described("commands", command["type"], space, {}, command)

    seen = [wire.ask(space, command) for command in commands] + [wire.ask(None, b"?")]
    numbered = CREATE | {"space": f"{space}-2", "encoding": encoding, "decision": [1] * 150_000}
    seen += wire.outcome(wire.send(numbered["space"], numbered))
    assert (seen[-1].event["parts"] > 1) == (encoding == "ids")
    for each in seen:
        event = each.event
        jsonschema_rs.validate(closed(load("outcome.schema.json")), event)
        require_described("events", event["type"], each.key, each.headers, event)
        assert each.key == each.headers.get("ce_subject") == event["space"]
        assert each.headers["ce_id"] == f"{event['cause']['offset']}-{event.get('part', 1)}"

    channels = load("asyncapi.json")["channels"]
    assert {each.event["type"] for each in seen} == channels["events"]["messages"].keys()
    as_json = channels["commands"]["messages"].keys() - {
        "arrow_command",
        "chunk",
        "forward",
        "order",
    }
    assert {command["type"] for command in commands} == as_json


def test_chunks_and_forwards_are_described(wire):
    for _, headers in chunks.cut(bytes(2_000_000)):
        as_text = {name: value.decode() for name, value in headers.items()}
        require_described("commands", "chunk", "s", as_text, "")
    wire.watch(COMMANDS)
    outcome = wire.ask("lands astray", b"?").event
    (forward,) = [each for each in (wire.next(COMMANDS), wire.next(COMMANDS)) if not each.value]
    require_described("commands", "forward", forward.key, forward.headers, forward.value.decode())
    assert forward.headers["rs-origin"] == "{partition}:{offset}".format(
        **outcome["cause"]["origin"]
    )


def test_the_topics_have_the_settings_in_their_bindings(environment):
    admin = AdminClient({"bootstrap.servers": environment["ROUGHSTREAM_KAFKA"]})
    # Users name the topic of decisions, so it has no address.
    for channel in (each for each in load("asyncapi.json")["channels"].values() if each["address"]):
        (answer,) = admin.describe_configs([ConfigResource("topic", channel["address"])]).values()
        for name, value in channel["bindings"]["kafka"]["topicConfiguration"].items():
            expected = ",".join(value) if isinstance(value, list) else str(value)
            assert answer.result(30)[name].value == expected
