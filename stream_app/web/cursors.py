"""Where a subscriber of server-sent events is, and the ids by which it comes back there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Generic

import orjson
from fastapi.sse import ServerSentEvent

from stream_app.client.client import Client
from stream_app.client.subscription import Item, Subscription
from stream_app.contract.decisions import Decisions
from stream_app.service.ports import Event

_WAIT_SECONDS = 0.5


class Cursor(ABC, Generic[Item]):
    """An event named `current` follows the past ones."""

    # How many events to make before the socket has taken the first.
    at_once = 1

    def __init__(self, subscription: Subscription[Item]) -> None:
        past = chain.from_iterable(map(self._events, subscription.drain()))
        self._subscription = subscription
        self._waiting = chain(past, [ServerSentEvent(event="current", raw_data="null")])

    def next(self) -> list[ServerSentEvent]:
        if events := list(islice(self._waiting, self.at_once)):
            return events
        items = self._subscription.poll(_WAIT_SECONDS)
        self._waiting = chain.from_iterable(map(self._events, items))
        return list(islice(self._waiting, self.at_once))

    @abstractmethod
    def _events(self, item: Item, /) -> Iterator[ServerSentEvent]: ...


class OutcomeCursor(Cursor[Event]):
    """An id is the version, or "version.n" for the nth outcome after it that changed nothing."""

    def __init__(
        self, client: Client, space: str, start: str, form: Callable[[Event], object]
    ) -> None:
        version, _, others = start.partition(".")
        self._version, self._others, self._form = int(version), 0, form
        super().__init__(subscription := client.events(space, after=self._version))
        # The count no longer says which of the outcomes that are left the subscriber has had.
        self._start = self._version, 0 if subscription.is_abridged else int(others or 0)

    def _events(self, outcome: Event) -> Iterator[ServerSentEvent]:
        is_whole = outcome["type"] == "checkpoint"
        if outcome["type"] == "changed" or (is_whole and outcome["version"] > self._version):
            self._version, self._others = outcome["version"], 0
        else:
            self._others += 1
        if (self._version, self._others) > self._start:
            id = f"{self._version}.{self._others}" if self._others else str(self._version)
            yield ServerSentEvent(id=id, raw_data=orjson.dumps(self._form(outcome)).decode())


class DecisionCursor(Cursor[Decisions]):
    """A version's last record has that version as its id.

    The nth of its others has "V.n", where V is the version before, or else "all-V.n" if they are
    of every object at V.
    """

    at_once = 1000

    def __init__(self, client: Client, space: str, start: str | None, model: str | None) -> None:
        version, _, had = (start or "").removeprefix("all-").partition(".")
        self._version, self._had = int(version or 0), int(had or 0)
        after, whole = start and self._version, (start or "").startswith("all-")
        super().__init__(client.decisions_by_version(space, after, model, whole))

    def _events(self, decisions: Decisions) -> Iterator[ServerSentEvent]:
        within = f"all-{decisions.version}" if decisions.is_whole else self._version
        records = enumerate(filter(None, chain.from_iterable(decisions.as_json())), 1)
        had, self._had, self._version = self._had, 0, decisions.version
        for number, record in islice(records, had, None):
            id = str(decisions.version) if number == len(decisions) else f"{within}.{number}"
            yield ServerSentEvent(id=id, raw_data=record.decode())
