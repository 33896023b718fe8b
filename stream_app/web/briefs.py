"""Outcomes with counts in place of id lists, so their size does not depend on the objects."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from stream_app.contract.merging import size
from stream_app.core.approximation.measures import Measures
from stream_app.service.ports import Event

MOST_CLASSES = 50


class MovedCounts(TypedDict):
    added: int
    removed: int


class Brief(TypedDict):
    """`command` and `name` are those of the cause. `moved` is by model, class and set, and
    `joined` and `left` count objects.

    Where `partial` is true the space has many classes, and only one of them is described.
    """

    type: Literal["changed", "checkpoint", "duplicate", "rejected"]
    version: int | None
    command: str | None
    name: str | None
    time: str | None
    code: NotRequired[str]
    message: NotRequired[str]
    relation: NotRequired[str]
    objects: NotRequired[int]
    structures: NotRequired[int]
    joined: NotRequired[int]
    left: NotRequired[int]
    partial: NotRequired[bool]
    models: NotRequired[dict[str, Measures]]
    moved: NotRequired[dict[str, dict[str, dict[str, MovedCounts]]]]


def brief(event: Event, label: str | None) -> Brief:
    cause = event["cause"]
    head = Brief(
        type=event["type"],
        version=event["version"],
        command=cause["type"],
        name=cause["name"],
        time=event.get("time"),
    )
    if event["type"] == "rejected":
        head["code"], head["message"] = event["code"], event["message"]
    if event["type"] not in ("changed", "checkpoint"):
        return head
    if event.get("structure"):
        head["relation"] = event["structure"]["relation"]["kind"]
    if event["type"] == "checkpoint" or cause["type"] == "restore_space":
        head["structures"] = len(event["measures"]["structures"])
    models = event["measures"]["models"]
    classes = list(dict.fromkeys(name for each in models.values() for name in each["classes"]))
    head["partial"] = len(classes) > MOST_CLASSES
    if head["partial"]:
        classes = [label if label in classes else classes[0]]
    head["objects"] = event["measures"]["objects"]
    head["joined"], head["left"] = (
        sum(size(each["positions"]) for each in event.get(field, ()))
        for field in ("objects_added", "objects_removed")
    )
    head["models"] = {
        model: Measures(
            dependence=each["dependence"], classes={name: each["classes"][name] for name in classes}
        )
        for model, each in models.items()
    }
    head["moved"] = _moved(event["changes"], set(classes))
    return head


def _moved(changes: list[Event], classes: set[str]) -> dict[str, dict[str, dict[str, MovedCounts]]]:
    """An event that came in parts may list one set several times."""
    moved: dict[str, dict[str, dict[str, MovedCounts]]] = {}
    for change in changes:
        if change["class"] in classes:
            sides = moved.setdefault(change["model"], {}).setdefault(change["class"], {})
            counts = sides.setdefault(change["set"], MovedCounts(added=0, removed=0))
            counts["added"] += size(change["added"])
            counts["removed"] += size(change["removed"])
    return moved
