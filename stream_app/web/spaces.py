"""The routes that read and audit spaces, and the one that takes commands."""

from functools import partial
from typing import Annotated

import orjson
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from stream_app.client.reading import TracedExplanation
from stream_app.contract.decisions import Decision
from stream_app.contract.outcomes import Changed, Checkpoint, Duplicate, Rejected
from stream_app.core import definition
from stream_app.service.read.summary import Listing, Summary
from stream_app.service.reports import Audit, History
from stream_app.web import paging
from stream_app.web.context import Shared
from stream_app.web.problems import Problem
from stream_app.web.requests import AtVersion, Count, Parameters, SpaceName, When, body_within

router = APIRouter()


class ShowQuery(AtVersion):
    offset: Count = Field(default=0, description="Skip this many objects.")
    limit: int | None = Field(default=None, ge=1, description="List only this many objects.")


class ObjectsQuery(AtVersion):
    model: str | None = Field(default=None, description="By default, the first.")
    label: str | None = Field(default=None, alias="class", description="By default, the first.")
    region: paging.Region | None = None
    search: str = Field(default="", max_length=500, description="Part of an id, in any case.")
    offset: Count = 0
    limit: int = Field(default=50, ge=1, le=1000)


class ExplainQuery(AtVersion):
    object: str


class DecisionQuery(Parameters):
    object: str
    model: str | None = Field(default=None, description="By default, the first.")


class HistoryQuery(Parameters):
    object: str
    since: When | None = Field(default=None, description="Begin at this version, date or time.")


class LearnRequest(definition.Request):
    name: definition.OwnName = Field(default="learned", description="The model's name.")


class AuditQuery(Parameters):
    every_version: bool = False
    repair: bool = Field(default=False, description="Rebuild the cache from the log first.")


def as_json(content: object, status: int = 200) -> Response:
    """For answers with id lists, which are too long to validate again."""
    return Response(orjson.dumps(content), status, media_type="application/json")


@router.get("/spaces")
def list_spaces(shared: Shared) -> list[Listing]:
    return shared.client.spaces()


@router.get("/spaces/{space}", response_model=paging.Shown)
def show(shared: Shared, space: SpaceName, query: Annotated[ShowQuery, Query()]) -> Response:
    """The lower and upper sets with their measures. A large space must be read in pages."""
    return as_json(paging.show(shared.snapshots.get(space, query.at), query.offset, query.limit))


@router.get("/spaces/{space}/summary")
def summary(shared: Shared, space: SpaceName, query: Annotated[AtVersion, Query()]) -> Summary:
    """The same without the sets."""
    if query.at is None:
        return shared.client.summary(space)
    return shared.snapshots.get(space, query.at).summary


@router.get("/spaces/{space}/objects")
def objects(
    shared: Shared, space: SpaceName, query: Annotated[ObjectsQuery, Query()]
) -> paging.Rows:
    """Objects with their label and their region for one model and class."""
    snapshot = shared.snapshots.get(space, query.at)
    held = snapshot.approximations
    model = held.model(query.model)
    label = next(iter(held.classes), None) if query.label is None else query.label
    found = paging.find(held, model, label, query.region, query.search)
    rows = paging.rows(held, model, label, found[query.offset : query.offset + query.limit])
    page = paging.Rows(version=snapshot.version, total=len(found), rows=rows)
    if "at" in snapshot.summary:
        page["at"] = snapshot.summary["at"]
    return page


@router.get("/spaces/{space}/decision")
def decision(
    shared: Shared, space: SpaceName, query: Annotated[DecisionQuery, Query()]
) -> Decision:
    """One object's decision now, at a cost that does not grow with the space."""
    return shared.client.decision(space, query.object, query.model)


@router.get("/spaces/{space}/explain")
async def explain(
    shared: Shared, space: SpaceName, query: Annotated[ExplainQuery, Query()]
) -> TracedExplanation:
    """One object's regions, and each structure's votes with the counts behind them."""
    job = partial(shared.client.explain, space, query.object, query.at)
    return await run_sync(job, limiter=shared.heavy_threads)


@router.get("/spaces/{space}/history")
async def history(
    shared: Shared, space: SpaceName, query: Annotated[HistoryQuery, Query()]
) -> History:
    """Each change of one object's values, label and decisions, with version, time and cause."""
    job = partial(shared.client.history, space, query.object, query.since, shared.require_running)
    return await run_sync(job, limiter=shared.heavy_threads)


@router.post("/spaces/{space}/audit")
async def audit(shared: Shared, space: SpaceName, query: Annotated[AuditQuery, Query()]) -> Audit:
    """Replay the log through NACA. A difference is an answer, with status 200."""
    options = query.every_version, query.repair, shared.require_running
    return await run_sync(shared.client.audit, space, *options, limiter=shared.heavy_threads)


@router.post("/spaces/{space}/learn", response_model=Changed)
async def learn(shared: Shared, space: SpaceName, request: LearnRequest | None = None) -> Response:
    """Learn a model from the labels, and answer with the outcome of its `put_model`."""
    given = dict(request or LearnRequest())
    job = partial(shared.client.learn, space, **given, progress=shared.require_running)
    return as_json(
        (await run_sync(job, limiter=shared.heavy_threads)).model_dump(exclude_unset=True)
    )


@router.post(
    "/commands",
    response_model=Changed | Checkpoint | Duplicate,
    responses={422: {"model": Rejected | Problem, "description": "The command was rejected."}},
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Command"}}},
        }
    },
)
async def send_command(shared: Shared, request: Request) -> Response:
    """Send one command, and answer with its outcome."""
    # The bytes go to the log unread, so that HTTP and Kafka give a command the same outcome.
    command = b"".join([chunk async for chunk in body_within(request, shared.command_bytes)])
    outcome = await run_sync(shared.client.send, command)
    return as_json(outcome, 422 if outcome["type"] == "rejected" else 200)
