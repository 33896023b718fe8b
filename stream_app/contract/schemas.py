"""The contract for other languages: JSON Schemas and an AsyncAPI document, made from the models.

python -m stream_app.contract.schemas schemas
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from stream_app.contract import FORMAT, chunks
from stream_app.contract.commands import COMMAND
from stream_app.contract.decisions import PROGRESS, DecisionChange
from stream_app.contract.outcomes import OUTCOME
from stream_app.core.inputs.validation import NAME

Json = dict[str, Any]

_TOPIC_SETTINGS = {"cleanup.policy": ["delete"], "retention.ms": -1, "retention.bytes": -1}
_DECISION = TypeAdapter(DecisionChange)
_BYTES = {"type": "string", "format": "binary"}
_DECIMAL = "[0-9]{1,9}"


class _Portable(GenerateJsonSchema):
    """Writes only what JSON Schema 2020-12 and AsyncAPI's dialect both read the same way."""

    def tagged_union_schema(self, schema: Any) -> Json:
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}

    def field_is_required(self, field: Any, total: bool) -> bool:
        # A relation's `kind` has a default for Python callers, but a message must give it.
        inner = field["schema"].get("schema", {})
        is_tag = inner.get("type") == "literal" and len(inner["expected"]) == 1
        return is_tag or super().field_is_required(field, total)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def documents() -> dict[str, str]:
    """The text of each file in schemas/, by name."""
    made = {
        "command.schema.json": _json_schema(COMMAND, "Command"),
        "outcome.schema.json": _json_schema(OUTCOME, "Outcome"),
        "decision.schema.json": _json_schema(_DECISION, "Decision"),
        "asyncapi.json": _asyncapi(),
    }
    return {name: json.dumps(each, indent=2) + "\n" for name, each in made.items()}


def _json_schema(adapter: TypeAdapter[Any], title: str) -> Json:
    schema = adapter.json_schema(schema_generator=_Portable)
    return {"$schema": _Portable.schema_dialect, "title": title, **schema}


def _asyncapi() -> Json:
    commands, command_schemas = _json_messages(COMMAND)
    outcomes, outcome_schemas = _json_messages(OUTCOME)
    for message in commands.values():
        message["correlationId"] = {"location": "$message.payload#/id"}
    for kind, message in outcomes.items():
        message["correlationId"] = {"location": "$message.payload#/cause/id"}
        message["headers"] = _cloud_event_headers(kind)
    commands |= _binary_messages()
    key = NAME.json_schema() | {"description": "The space's name in UTF-8."}
    messages = {
        name: {"name": name, **message, "bindings": _kafka(key=key)}
        for name, message in (commands | outcomes).items()
    }
    unnamed = {"type": ["string", "null"], "description": "Null if no space was named."}
    messages["rejected"]["bindings"] = _kafka(key=key | unnamed)
    decisions = _decision_messages()
    messages |= decisions
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Roughstream",
            "version": str(FORMAT),
            "description": "Commands in, one outcome out for each. docs/contract.md has the rules. "
            "The setting ROUGHSTREAM_PREFIX replaces `roughstream` in the topics' names.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "127.0.0.1:9092", "protocol": "kafka"}},
        "channels": {
            "commands": _channel("commands", commands, "Any partitioner that goes by key will do."),
            "events": _channel("events", outcomes, "Read with isolation.level=read_committed."),
            "decisions": _channel("decisions", decisions, "Kept by `roughstream publish`.")
            | {
                "address": None,
                "bindings": _kafka(topicConfiguration={"cleanup.policy": ["compact"]}),
            },
        },
        "operations": {
            "receiveCommand": {
                "action": "receive",
                "channel": {"$ref": "#/channels/commands"},
                "reply": {"channel": {"$ref": "#/channels/events"}},
            },
            "sendOutcome": {"action": "send", "channel": {"$ref": "#/channels/events"}},
            "sendDecision": {"action": "send", "channel": {"$ref": "#/channels/decisions"}},
        },
        "components": {"messages": messages, "schemas": command_schemas | outcome_schemas},
    }


def _json_messages(union: TypeAdapter[Any]) -> tuple[dict[str, Json], Json]:
    """A message for each `type` in the union, and the schemas that they refer to."""
    template = "#/components/schemas/{model}"
    schema = union.json_schema(ref_template=template, schema_generator=_Portable)
    messages = {}
    for reference in schema["oneOf"]:
        model = schema["$defs"][reference["$ref"].rpartition("/")[2]]
        messages[model["properties"]["type"]["const"]] = {
            "summary": model["description"],
            "contentType": "application/json",
            "payload": reference,
        }
    return messages, schema["$defs"]


def _binary_messages() -> dict[str, Json]:
    return {
        "arrow_command": {
            "summary": "A command as an Arrow IPC stream. Each field's name is a JSON Pointer to "
            "its place, and the schema's metadata `roughstream.command` holds the rest as JSON.",
            "contentType": "application/vnd.apache.arrow.stream",
            "payload": _BYTES,
        },
        "chunk": {
            "summary": "A slice of the bytes of a JSON or Arrow command that is too large to send.",
            "contentType": "application/octet-stream",
            "headers": _headers(
                {
                    chunks.UPLOAD: _text(r"[\x00-\x7f]{1,100}", "The same on all of its chunks."),
                    chunks.INDEX: _text(_DECIMAL, "From 0."),
                    chunks.COUNT: _text(_DECIMAL, "How many chunks the command has."),
                }
            ),
            "payload": _BYTES,
        },
        "order": {
            "summary": "Written only by `roughstream compact`. It has no outcome.",
            "contentType": "application/octet-stream",
            "headers": _headers({"rs-order": _text("", "Marks it.")}),
            "payload": _BYTES,
        },
        "forward": {
            "summary": "Written only by workers: points to a command that landed away from home.",
            "contentType": "application/octet-stream",
            "headers": _headers(
                {
                    "rs-origin": _text("[0-9]+:[0-9]+", "Its partition and offset."),
                    "rs-seen": _text("", "The worker has read it there."),
                },
                ("rs-seen",),
            ),
            "payload": _BYTES | {"maxLength": 0},
        },
    }


def _decision_messages() -> dict[str, Json]:
    progress = {PROGRESS: {"type": "string", "description": "Where `publish` goes on from."}}
    shared = {
        "contentType": "application/json",
        "headers": _headers(progress, (PROGRESS,)),
        "bindings": _kafka(key={"type": "string", "description": "The object's id in UTF-8."}),
    }
    payloads = {
        "decision": ("An object's decision.", _DECISION.json_schema(schema_generator=_Portable)),
        "tombstone": ("The object was removed. The message has no value.", {"type": "null"}),
    }
    return {
        name: {"name": name, "summary": summary, "payload": payload, **shared}
        for name, (summary, payload) in payloads.items()
    }


def _cloud_event_headers(kind: str) -> Json:
    headers = {
        "ce_specversion": {"type": "string", "const": "1.0"},
        "ce_type": {"type": "string", "const": f"roughstream.{kind}"},
        "ce_source": _text("urn:roughstream:.+", "Names this partition of this log."),
        "ce_id": _text("[0-9]+-[0-9]+(-checkpoint)?", "The cause's offset and the part."),
        "ce_subject": {"type": "string", "description": "The space's name."},
        "ce_time": {"type": "string", "description": "The outcome's time; 0.1.0 gave none."},
        "content-type": {"type": "string", "const": "application/json"},
    }
    return _headers(headers, ("ce_time", "ce_subject") if kind == "rejected" else ("ce_time",))


def _headers(properties: Json, optional: tuple[str, ...] = ()) -> Json:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def _text(pattern: str, description: str) -> Json:
    return {"type": "string", "pattern": f"^{pattern}$", "description": description}


def _channel(name: str, messages: dict[str, Json], description: str) -> Json:
    return {
        "address": f"roughstream.{name}",
        "description": description,
        "messages": {each: {"$ref": f"#/components/messages/{each}"} for each in messages},
        "bindings": _kafka(topicConfiguration=_TOPIC_SETTINGS),
    }


def _kafka(**binding: Json) -> Json:
    return {"kafka": {**binding, "bindingVersion": "0.5.0"}}


if __name__ == "__main__":
    parser = ArgumentParser(description="Write the JSON Schemas and the AsyncAPI document.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    for file_name, text in documents().items():
        (folder / file_name).write_text(text, newline="\n")
