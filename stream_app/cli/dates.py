"""Says which version a date or a time was taken to mean."""

from typing import overload

from stream_app.cli.terminal import say
from stream_app.client.reading import Reading


@overload
def version_at(client: Reading, space: str, at: str, as_json: bool = False) -> int: ...
@overload
def version_at(
    client: Reading, space: str, at: str | None, as_json: bool = False
) -> int | None: ...
def version_at(client: Reading, space: str, at: str | None, as_json: bool = False) -> int | None:
    if at is None:
        return None
    moment = client.version_at(space, at)
    if moment["at"]:
        say(as_of(moment["at"], moment["version"]), stderr=as_json)
    return moment["version"]


def as_of(instant: str, version: int) -> str:
    return f"At {instant}, the space was at version {version}."
