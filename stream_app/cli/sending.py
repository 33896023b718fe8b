"""Sends a JSON Lines file of commands."""

import codecs
import io
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Exit

import stream_app
from stream_app.cli.terminal import FAILED, counted, print_json, say
from stream_app.core.limits import LIMITS
from stream_app.errors import BadInput, quoted

_BYTES_AT_ONCE = 8 << 20


def send(
    file: Annotated[
        str, Argument(metavar="FILE", help="A command on each line; - is standard input.")
    ],
) -> None:
    """Send JSON commands, and print each outcome as a JSON line."""
    sent, rejections, first = 0, 0, ""
    with stream_app.connect() as client:
        for batch in _batches(file):
            for line, outcome in zip(batch, client.send_each(batch.values()), strict=True):
                print_json(outcome)
                sent += 1
                if outcome["type"] == "rejected":
                    rejections += 1
                    first = first or f"line {line}: {outcome['message']}"
    if not sent:
        raise BadInput(f"There is no command in {_named(file)}.")
    if rejections:
        tally = f"{rejections:,} of {counted(sent, 'command')}"
        say(f"Rejected {tally}, first on {first}", stderr=True)
        raise Exit(FAILED)


def _batches(file: str) -> Iterator[dict[int, bytes]]:
    """The commands that have arrived whole, by line number. A slow pipe holds none of them back."""
    number, unfinished, size = 1, [], 0
    for piece in _pieces(file):
        unfinished.append(piece)
        size += len(piece)
        if b"\n" in piece:
            *lines, rest = b"".join(unfinished).split(b"\n")
            # Files that were joined have a byte order mark at each seam.
            tidy = (line.removeprefix(codecs.BOM_UTF8).strip() for line in lines)
            if batch := {place: line for place, line in enumerate(tidy, number) if line}:
                yield batch
            number, unfinished, size = number + len(lines), [rest], len(rest)
        LIMITS.require("command_bytes", size)


def _pieces(file: str) -> Iterator[bytes]:
    """UTF-8 with plain line ends. Bytes that are not UTF-8 pass, to be rejected with their line."""
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as opened:
            stream = cast(io.BufferedReader, opened)
            encoding = json.detect_encoding(stream.peek(4)[:4])
            decoding = codecs.getincrementaldecoder(encoding)("surrogateescape")
            decoder = io.IncrementalNewlineDecoder(decoding, translate=True)
            while data := stream.read1(_BYTES_AT_ONCE):
                yield decoder.decode(data).encode(errors="surrogateescape")
            yield decoder.decode(b"", final=True).encode(errors="surrogateescape") + b"\n"
    except OSError as error:
        raise BadInput(f"Cannot read {_named(file)}: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"Cannot read {_named(file)}: it is not whole {encoding} text.") from None


def _named(file: str) -> str:
    return "standard input" if file == "-" else quoted(file, 300)
