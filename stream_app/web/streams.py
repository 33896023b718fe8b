"""A space's outcomes and decisions as server-sent events.

Each subscriber pulls from the log when its socket has room, so a slow one is only late.
"""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, Any

from anyio import WouldBlock
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field

from stream_app.errors import RoughstreamError, Unavailable
from stream_app.web.briefs import MOST_CLASSES, brief
from stream_app.web.context import Context, Shared
from stream_app.web.cursors import Cursor, DecisionCursor, OutcomeCursor
from stream_app.web.problems import describe
from stream_app.web.requests import Count, Parameters, SpaceName


class EventsQuery(Parameters):
    after: Count = Field(default=0, description="Start after this version. Last-Event-ID wins.")


class FeedQuery(EventsQuery):
    label: str | None = Field(
        default=None, alias="class", description=f"The one to describe, of over {MOST_CLASSES}."
    )


class DecisionsQuery(Parameters):
    after: Count | None = Field(default=None, description="Only the changes after this version.")
    model: str | None = Field(default=None, description="By default, whichever is the first.")


_ID = r"[0-9]{1,16}(\.[0-9]{1,16})?"
LastId = Annotated[str | None, Header(pattern=f"^{_ID}$")]
LastDecisionId = Annotated[str | None, Header(pattern=f"^(all-)?{_ID}$")]


async def _seat(shared: Shared) -> AsyncIterator[None]:
    try:
        shared.seats.acquire_nowait()
    except WouldBlock:
        raise Unavailable("the server has as many subscribers as it allows") from None
    try:
        yield
    finally:
        shared.seats.release()


def _of(schema: str) -> dict[str, Any]:
    data = {"contentSchema": {"$ref": f"#/components/schemas/{schema}"}}
    content = {"text/event-stream": {"itemSchema": {"properties": {"data": data}}}}
    return {"responses": {"200": {"content": content}}}


router = APIRouter(dependencies=[Depends(_seat)], default_response_class=EventSourceResponse)


@router.get("/spaces/{space}/events", openapi_extra=_of("Outcome"))
async def events(
    shared: Shared,
    space: SpaceName,
    query: Annotated[EventsQuery, Query()],
    last_event_id: LastId = None,
) -> AsyncIterator[ServerSentEvent]:
    """Every outcome, with its parts put together. The space need not exist yet.

    After version 0, a compacted space begins with a `checkpoint`.

    An event named `current` follows the past ones, and one named `problem` ends the stream.
    """
    start = last_event_id or str(query.after)
    async for event in _stream(shared, partial(OutcomeCursor, shared.client, space, start, dict)):
        yield event


@router.get("/spaces/{space}/feed", openapi_extra=_of("Brief"))
async def feed(
    shared: Shared,
    space: SpaceName,
    query: Annotated[FeedQuery, Query()],
    last_event_id: LastId = None,
) -> AsyncIterator[ServerSentEvent]:
    """The same with counts in place of id lists."""
    start, form = last_event_id or str(query.after), lambda each: brief(each, query.label)
    async for event in _stream(shared, partial(OutcomeCursor, shared.client, space, start, form)):
        yield event


@router.get("/spaces/{space}/decisions", openapi_extra=_of("DecisionChange"))
async def decisions(
    shared: Shared,
    space: SpaceName,
    query: Annotated[DecisionsQuery, Query()],
    last_event_id: LastDecisionId = None,
) -> AsyncIterator[ServerSentEvent]:
    """A record for every object, and then one whenever its decision or possible classes change."""
    start = last_event_id or (None if query.after is None else str(query.after))
    cursor = partial(DecisionCursor, shared.client, space, start, query.model)
    async for event in _stream(shared, cursor):
        yield event


async def _stream(
    shared: Context, opened: Callable[[], Cursor[Any]]
) -> AsyncIterator[ServerSentEvent]:
    threads = shared.subscriber_threads
    try:
        cursor = await run_sync(opened, limiter=threads)
        while not shared.stopping.is_set():
            for event in await run_sync(cursor.next, limiter=threads):
                yield event
    except RoughstreamError as error:
        yield ServerSentEvent(event="problem", data=describe(error)[1])
