"""Commands are sent a window at a time, which bounds the memory however many there are."""

from collections.abc import Iterable, Iterator

Keyed = tuple[bytes | None, bytes]

_WINDOW_BYTES, _WINDOW_COMMANDS = 16 << 20, 1000


def windows(commands: Iterable[Keyed]) -> Iterator[list[Keyed]]:
    window: list[Keyed] = []
    size = 0
    for command in commands:
        window.append(command)
        size += len(command[1])
        if size > _WINDOW_BYTES or len(window) == _WINDOW_COMMANDS:
            yield window
            window, size = [], 0
    if window:
        yield window
