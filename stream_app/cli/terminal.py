"""All output passes through here, so that users' text is only ever shown as text."""

import errno
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

import orjson
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from stream_app.errors import BadInput, NotFound, RoughstreamError, Unavailable

FAILED, BAD_USAGE, UNAVAILABLE, CLOSED_PIPE = 1, 2, 3, 141

Cell = str | int | float | Text | None

# Control codes, line separators, marks that reverse the reading order, and undecodable bytes.
_BEYOND_ASCII = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE = re.compile(f"[\x00-\x1f{_BEYOND_ASCII}]")
_UNSAFE_IN_JSON = re.compile(f"[{_BEYOND_ASCII}]")


def text(content: Cell, style: str = "") -> Text:
    """Whole numbers get separators, fractions three decimals, and what is unknown a dash."""
    match content:
        case Text():
            return content
        case None:
            return Text("-", "dim")
        case int():
            return Text(f"{content:,}", style)
        case float():
            return Text(f"{content:.3f}", style)
    return Text(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1], content), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with the status of a rejected command."""
        raise BrokenPipeError


def console(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*parts: Cell, style: str = "", stderr: bool = False, hanging: bool = False) -> None:
    """One paragraph. Only a terminal gets it wrapped, so that a file can be searched by line."""
    paragraph, target = Text.assemble(*map(text, parts), style=style), console(stderr)
    if target.is_terminal and hanging:
        paragraph = Text("\n  ").join(paragraph.wrap(target, max(target.width - 2, 1)))
    _print(target, paragraph, soft_wrap=hanging or not target.is_terminal)


def heading(title: str, remark: str = "") -> None:
    say()
    say(text(title, "bold"), text(remark and f" {remark}", "dim"))


def notes(messages: Iterable[str], stderr: bool = False) -> None:
    for message in messages:
        say(text("Note: ", "yellow"), message, stderr=stderr, hanging=True)


def report_error(error: RoughstreamError) -> None:
    say(text("Error: ", "bold red"), str(error), stderr=True)


def exit_status(error: RoughstreamError) -> int:
    if isinstance(error, BadInput | NotFound):
        return BAD_USAGE
    return UNAVAILABLE if isinstance(error, Unavailable) else FAILED


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A header that starts with ">" marks figures, which are set right and never folded."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        if header.startswith(">"):
            grid.add_column(text(header[1:]), justify="right", no_wrap=True)
        else:
            grid.add_column(text(header), overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    _print(console(), grid)


def print_json(value: object) -> None:
    print_json_lines(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))


def print_json_lines(lines: bytes) -> None:
    """In UTF-8, whatever the locale."""
    if not lines.isascii():
        safe = _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", lines.decode())
        lines = safe.encode()
    with writing(sys.stdout):
        sys.stdout.buffer.write(lines)


def counted(amount: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{amount:,} {noun}{'' if amount == 1 else plural}"


def percent(share: float | None) -> str | None:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return None
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def some(names: Iterable[str], total: int, limit: int | None) -> str:
    shown = ", ".join(islice(names, limit))
    return shown if limit is None or total <= limit else f"{shown} and {total - limit:,} more"


def left_out(total: int, shown: int, what: str, advice: str = "--all shows them all") -> None:
    if total > shown:
        say(f"{shown:,} of {total:,} {what}; {advice}.", style="dim")


def command_line(*words: object) -> str:
    return shlex.join(["roughstream", *map(str, words)])


def _print(target: Console, renderable: RenderableType, soft_wrap: bool = False) -> None:
    with writing(target.file):
        with target.capture() as captured:
            target.print(renderable, soft_wrap=soft_wrap)
        target.file.writelines(f"{line.rstrip(' ')}\n" for line in captured.get().splitlines())


@contextmanager
def writing(stream: IO[str]) -> Iterator[None]:
    """Lost output ends the command. A full standard error changes neither its work nor its end."""
    try:
        yield
        stream.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL:  # On Windows.
            sys.exit(CLOSED_PIPE)
        if stream is not sys.stderr:
            raise BadInput(f"Cannot write the output: {error.strerror}.") from None
