"""One object across the versions."""

from stream_app.cli.terminal import say, some, text
from stream_app.errors import quoted
from stream_app.service.reports import Episode, History, Transition

_VALUES_SHOWN = 8
_EVENTS = {
    "present": "as it was then",
    "joined": "joined by",
    "changed": "by",
    "left": "removed by",
}


def print_history(history: History, model: str | None, everything: bool) -> None:
    covered = f"versions {history['since']} to {history['version']}"
    say(
        text(f"Object {quoted(history['object'])}", "bold"),
        f" in {quoted(history['space'])}, {covered}",
    )
    for episode in history["changes"]:
        decisions = {n: each for n, each in episode["decisions"].items() if model in (None, n)}
        if episode["event"] == "changed" and not (
            episode["values"] or episode["label"] or decisions
        ):
            continue
        say()
        say(text(f"Version {episode['version']}", "bold"), _heading(episode))
        if episode["event"] == "left":
            continue
        is_first = episode["event"] != "changed"
        if values := episode["values"]:
            told = (f"{name} {_told(each, 'missing', is_first)}" for name, each in values.items())
            say(
                f"  values: {some(told, len(values), None if everything else _VALUES_SHOWN)}",
                hanging=True,
            )
        if episode["label"]:
            say(f"  label: {_told(episode['label'], 'none', is_first)}")
        for name, each in decisions.items():
            say("  ", text(name, "cyan"), f": {_told(each, 'undecided', is_first)}")


def _heading(episode: Episode) -> str:
    cause = episode["cause"] or {}
    words = [
        _EVENTS[episode["event"]],
        cause.get("type"),
        cause.get("name") and quoted(cause["name"]),
    ]
    time = f", {episode['time']}" if episode["time"] else ""
    id = f" (id {quoted(cause['id'])})" if cause.get("id") else ""
    return f"{time}, {' '.join(filter(None, words))}{id}"


def _told(transition: Transition, nothing: str, is_first: bool) -> str:
    ends = transition["before"], transition["after"]
    before, after = (nothing if each is None else quoted(each) for each in ends)
    return after if is_first else f"{before} -> {after}"
