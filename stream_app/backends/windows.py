"""Commands are sent a window at a time, which bounds the memory however many there are."""

from collections.abc import Iterable, Iterator

from stream_app.service.ports import Message

_WINDOW_BYTES, _WINDOW_COMMANDS = 16 << 20, 1000


def windows(commands: Iterable[Message]) -> Iterator[list[Message]]:
    window: list[Message] = []
    size = 0
    for command in commands:
        window.append(command)
        size += len(command.value)
        if size > _WINDOW_BYTES or len(window) == _WINDOW_COMMANDS:
            yield window
            window, size = [], 0
    if window:
        yield window
