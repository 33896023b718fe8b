"""A space's outcomes as server-sent events.

An event's id is the version, or "version.n" for the nth outcome after it that changed nothing.
Each subscriber pulls from the log when its socket has room, so a slow one is only late.
"""

from collections.abc import AsyncIterator, Callable
from itertools import islice
from typing import Annotated, Any

import orjson
from anyio import WouldBlock
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field

from stream_app.client.client import Client
from stream_app.errors import RoughstreamError, Unavailable
from stream_app.service.ports import Event
from stream_app.web.briefs import MOST_CLASSES, brief
from stream_app.web.context import Context, Shared
from stream_app.web.problems import describe
from stream_app.web.requests import Count, Parameters, SpaceName

_WAIT_SECONDS = 0.5


class EventsQuery(Parameters):
    after: Count = Field(default=0, description="Start after this version. Last-Event-ID wins.")


class FeedQuery(EventsQuery):
    label: str | None = Field(
        default=None, alias="class", description=f"The one to describe, of over {MOST_CLASSES}."
    )


LastId = Annotated[str | None, Header(pattern=r"^[0-9]{1,16}(\.[0-9]{1,16})?$")]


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
    async for event in _stream(shared, space, last_event_id or str(query.after), dict):
        yield event


@router.get("/spaces/{space}/feed", openapi_extra=_of("Brief"))
async def feed(
    shared: Shared,
    space: SpaceName,
    query: Annotated[FeedQuery, Query()],
    last_event_id: LastId = None,
) -> AsyncIterator[ServerSentEvent]:
    """The same with counts in place of id lists."""
    start = last_event_id or str(query.after)
    async for event in _stream(shared, space, start, lambda each: brief(each, query.label)):
        yield event


async def _stream(
    shared: Context, space: str, start: str, form: Callable[[Event], object]
) -> AsyncIterator[ServerSentEvent]:
    threads = shared.subscriber_threads
    try:
        cursor = await run_sync(_Cursor, shared.client, space, start, form, limiter=threads)
        while not shared.stopping.is_set():
            for event in await run_sync(cursor.next, limiter=threads):
                yield event
    except RoughstreamError as error:
        yield ServerSentEvent(event="problem", data=describe(error)[1])


class _Cursor:
    def __init__(
        self, client: Client, space: str, start: str, form: Callable[[Event], object]
    ) -> None:
        version, _, others = start.partition(".")
        self._version, self._others, self._form = int(version), 0, form
        self._subscription = client.events(space, after=self._version)
        # The count no longer says which of the outcomes that are left the subscriber has had.
        self._start = self._version, 0 if self._subscription.is_abridged else int(others or 0)
        self._past, self._is_current = self._subscription.drain(), False

    def next(self) -> list[ServerSentEvent]:
        outcomes = (
            self._subscription.poll(_WAIT_SECONDS)
            if self._is_current
            else list(islice(self._past, 1))
        )
        if not (outcomes or self._is_current):
            self._is_current = True
            return [ServerSentEvent(event="current", raw_data="null")]
        return [event for outcome in outcomes if (event := self._event(outcome))]

    def _event(self, outcome: Event) -> ServerSentEvent | None:
        is_whole = outcome["type"] == "checkpoint"
        if outcome["type"] == "changed" or (is_whole and outcome["version"] > self._version):
            self._version, self._others = outcome["version"], 0
        else:
            self._others += 1
        if (self._version, self._others) <= self._start:
            return None
        id = f"{self._version}.{self._others}" if self._others else str(self._version)
        return ServerSentEvent(id=id, raw_data=orjson.dumps(self._form(outcome)).decode())
