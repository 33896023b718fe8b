"""Reads what routes have in common from a request: the space's name, the query and the body."""

from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import ASGIApp, Receive, Scope, Send

from stream_app.errors import BadInput, Code
from stream_app.web.problems import HttpError

# Browsers resolve "." and ".." in a path, even when they are percent-encoded.
_DOTS = {"@.": ".", "@..": ".."}
_NAMING = "Percent-encoded. The names `.` and `..` are written `@.` and `@..`."


class EncodedPaths:
    """Routes by the path as it was sent, so that %2F in a space's name is not a separator."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "path": scope["raw_path"].decode("latin-1")}, receive, send)


async def _space_name(space: Annotated[str, Path(min_length=1, description=_NAMING)]) -> str:
    try:
        return _DOTS.get(space) or unquote(space, errors="strict")
    except UnicodeDecodeError:
        raise BadInput("the space's name is not percent-encoded UTF-8") from None


SpaceName = Annotated[str, Depends(_space_name)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
When = Annotated[str, Field(max_length=50)]


class Parameters(BaseModel):
    """A mistyped parameter is an error, never a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class AtVersion(Parameters):
    at: When | None = Field(
        default=None, description="An earlier version, date or time. No zone means the server's."
    )


async def body_within(request: Request, limit: int) -> AsyncIterator[bytes]:
    reason = f"the body is over the limit of {limit:,} bytes"
    too_large = HttpError(413, Code.LIMIT_EXCEEDED, reason)
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk
