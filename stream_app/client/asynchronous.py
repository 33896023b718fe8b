"""The client for asyncio. Each call runs in a thread, so the event loop is never held up."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from stream_app.client.client import Client, connect

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _threaded(
    method: Callable[Concatenate[Client, Arguments], Result],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await asyncio.to_thread(method, self.blocking, *args, **kwargs)

    return call


class AsyncClient:
    """The methods of `Client`, to await. A change that is cancelled may still take effect."""

    def __init__(self, blocking: Client) -> None:
        self.blocking = blocking

    send = _threaded(Client.send)
    send_all = _threaded(Client.send_all)
    create = _threaded(Client.create)
    add = _threaded(Client.add)
    replace = _threaded(Client.replace)
    remove = _threaded(Client.remove)
    upsert = _threaded(Client.upsert)
    add_objects = _threaded(Client.add_objects)
    remove_objects = _threaded(Client.remove_objects)
    label_objects = _threaded(Client.label_objects)
    put_model = _threaded(Client.put_model)
    remove_model = _threaded(Client.remove_model)
    learn = _threaded(Client.learn)
    load = _threaded(Client.load)
    add_table = _threaded(Client.add_table)
    combine = _threaded(Client.combine)
    upsert_table = _threaded(Client.upsert_table)
    replace_table = _threaded(Client.replace_table)
    add_objects_table = _threaded(Client.add_objects_table)
    remove_objects_table = _threaded(Client.remove_objects_table)
    label_table = _threaded(Client.label_table)
    classify_table = _threaded(Client.classify_table)
    what_if_table = _threaded(Client.what_if_table)
    export_table = _threaded(Client.export_table)
    import_log = _threaded(Client.import_log)
    delete = _threaded(Client.delete)
    compact = _threaded(Client.compact)
    versions = _threaded(Client.versions)
    version_at = _threaded(Client.version_at)
    history = _threaded(Client.history)
    spaces = _threaded(Client.spaces)
    summary = _threaded(Client.summary)
    snapshot = _threaded(Client.snapshot)
    space = _threaded(Client.space)
    explain = _threaded(Client.explain)
    diff = _threaded(Client.diff)
    events = _threaded(Client.events)
    follow = _threaded(Client.follow)
    decision = _threaded(Client.decision)
    decisions = _threaded(Client.decisions)
    decisions_by_version = _threaded(Client.decisions_by_version)
    audit = _threaded(Client.audit)
    export_log = _threaded(Client.export_log)
    close = _threaded(Client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def connect_async(**settings: Any) -> AsyncClient:
    """The same client with methods to await."""
    return AsyncClient(connect(**settings))
