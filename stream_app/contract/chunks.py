"""A command past the broker's message limit travels in chunks, told apart by three headers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from uuid import uuid4

from stream_app.contract import MESSAGE_BYTES
from stream_app.errors import Code, Refusal

UPLOAD, INDEX, COUNT = "rs-upload", "rs-index", "rs-count"
Headers = Mapping[str, bytes]


class Chunk(NamedTuple):
    upload: str
    number: int
    total: int


def cut(payload: bytes) -> Iterator[tuple[bytes, Headers]]:
    """The messages to send, in order."""
    if len(payload) <= MESSAGE_BYTES:
        yield payload, {}
        return
    upload, starts = uuid4().hex.encode(), range(0, len(payload), MESSAGE_BYTES)
    for index, start in enumerate(starts):
        headers = {UPLOAD: upload, INDEX: b"%d" % index, COUNT: b"%d" % len(starts)}
        yield payload[start : start + MESSAGE_BYTES], headers


def chunk_of(headers: Headers) -> Chunk | None:
    """None for a command that is whole."""
    if not (UPLOAD in headers or INDEX in headers or COUNT in headers):
        return None
    upload, index, count = (headers.get(name) or b"" for name in (UPLOAD, INDEX, COUNT))
    if not (0 < len(upload) <= 100 and upload.isascii()):
        raise Refusal(Code.BAD_CHUNK, f"the header {UPLOAD} must be 1 to 100 ASCII characters")
    if not all(text.isdigit() and len(text) < 10 for text in (index, count)):
        raise Refusal(Code.BAD_CHUNK, f"the headers {INDEX} and {COUNT} must be decimal numbers")
    if int(index) >= int(count):
        raise Refusal(Code.BAD_CHUNK, f"{INDEX} counts from 0 and must be below {COUNT}")
    return Chunk(upload.decode(), int(index), int(count))
