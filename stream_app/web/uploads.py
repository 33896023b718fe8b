"""The routes that take a table. The file is the request's body, and is kept only while it runs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import Field as DataField
from dataclasses import fields
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, TypeVar

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, create_model
from typing_extensions import TypedDict

from stream_app.client import loading
from stream_app.client.client import Client
from stream_app.client.loading import Loaded
from stream_app.contract.outcomes import Changed
from stream_app.core.settings import ModelName
from stream_app.errors import BadInput
from stream_app.tables.options import ColumnOptions, ReadOptions
from stream_app.tables.planning import Plan, PlannedStructure
from stream_app.tables.reading import Table, read_table
from stream_app.web.context import Context, Shared
from stream_app.web.requests import Parameters, SpaceName, body_within
from stream_app.web.spaces import as_json

Result = TypeVar("Result")

router = APIRouter()

_EXAMPLES, _EXAMPLE_LENGTH = 3, 40
_FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def _parameters(options: Iterable[DataField[Any]]) -> dict[str, Any]:
    return {
        each.name: (each.type, Field(each.default, description=each.metadata["help"]))
        for each in options
    }


_READING, _COLUMNS = _parameters(fields(ReadOptions)), _parameters(fields(ColumnOptions))
_CHOOSING: dict[str, Any] = {name: _COLUMNS[name] for name in ("id", "only", "ignore")}


class FileQuery(create_model("ReadOptions", __base__=Parameters, **_READING)):  # type: ignore[misc]
    filename: str = Field(default="table", description="Its suffix tells the format, as on disk.")


class TableQuery(create_model("TableOptions", __base__=FileQuery, **_COLUMNS)):  # type: ignore[misc]
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_READING, *_COLUMNS)}


class RecordsQuery(create_model("RecordOptions", __base__=FileQuery, **_CHOOSING)):  # type: ignore[misc]
    decision: str | None = Field(default=None, description="The column of labels.")
    skip_empty: bool = Field(default=False, description="An empty cell leaves its value as it is.")


class NewSpaceQuery(TableQuery):
    beta: float | None = Field(
        default=None, ge=0, lt=0.5, description="The share of exceptions that a vote allows."
    )
    min_support: int | None = Field(
        default=None, ge=1, description="A granule with fewer labels knows nothing."
    )
    models: tuple[ModelName | Literal["learned"], ...] = Field(
        default=(), description="By default learned, consensus:0.8, optimistic and pessimistic."
    )
    classes: tuple[str, ...] = Field(default=(), description="Allow only these labels.")


class LoadQuery(NewSpaceQuery):
    decision: str = Field(description="The column of classes.")


class PreviewQuery(NewSpaceQuery):
    decision: str | None = Field(default=None, description="By default, the last column.")
    space: str | None = Field(default=None, description="Plan more columns for this space.")


class ColumnPreview(TypedDict):
    name: str
    examples: list[str]


class StructurePreview(TypedDict):
    """`kinds` has the table's columns that it is made of, and `note` describes the relation."""

    name: str
    kinds: dict[str, str]
    note: str


class Preview(TypedDict):
    """`problem` says why a table that could be read cannot be loaded with these options."""

    rows: int
    columns: list[ColumnPreview]
    id: str | None
    decision: str | None
    structures: list[StructurePreview]
    notes: list[str]
    problem: str | None


class Upserted(TypedDict):
    """`notes` says what was chosen, or looks mistaken, in reading the table."""

    outcome: Changed
    notes: list[str]


async def _on_upload(
    shared: Context, request: Request, query: FileQuery, work: Callable[[Path], Result]
) -> Result:
    suffix = re.search(r"\.[A-Za-z0-9]{1,10}\Z", query.filename)
    with TemporaryDirectory(prefix="roughstream-upload-") as folder:
        path = Path(folder, "table" + (suffix[0] if suffix else ""))
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in body_within(request, shared.upload_bytes):
                await file.write(chunk)
        return await run_sync(work, path, limiter=shared.heavy_threads)


@router.post("/tables/preview", openapi_extra=_FILE_BODY)
async def preview_table(
    shared: Shared, request: Request, query: Annotated[PreviewQuery, Query()]
) -> Preview:
    """How each column would be read. Nothing is sent."""
    return await _on_upload(shared, request, query, partial(_preview, shared.client, query))


@router.post("/spaces/{space}/table", openapi_extra=_FILE_BODY)
async def load_table(
    shared: Shared, request: Request, space: SpaceName, query: Annotated[LoadQuery, Query()]
) -> Loaded:
    """Create the space from a table. A load that was cut short can be sent again."""
    settings = query.model_dump(include={"decision", "beta", "models", "min_support"})
    settings |= {"classes": query.classes or None, "progress": shared.require_running}
    options = query.options() | settings
    return await _on_upload(shared, request, query, partial(shared.client.load, space, **options))


@router.post("/spaces/{space}/columns", openapi_extra=_FILE_BODY)
async def add_columns(
    shared: Shared, request: Request, space: SpaceName, query: Annotated[TableQuery, Query()]
) -> Loaded:
    """Add a table's columns to the space as structures."""
    add = partial(shared.client.add_table, space, progress=shared.require_running)
    return await _on_upload(shared, request, query, partial(add, **query.options()))


@router.post("/spaces/{space}/records", response_model=Upserted, openapi_extra=_FILE_BODY)
async def upsert_records(
    shared: Shared, request: Request, space: SpaceName, query: Annotated[RecordsQuery, Query()]
) -> Response:
    """Upsert a table's rows. `id` and `decision` default to the space's own columns."""
    upsert = partial(shared.client.upsert_table, space, **query.model_dump(exclude={"filename"}))
    done = await _on_upload(shared, request, query, upsert)
    return as_json(
        {"outcome": done.outcomes[0].model_dump(exclude_unset=True), "notes": done.notes}
    )


def _preview(client: Client, query: PreviewQuery, path: Path) -> Preview:
    options = query.options()
    table = read_table(path, loading.split_options(options)[0])
    decision, problem = None, None
    try:
        if query.space is None:
            decision = table.find(query.decision or table.names[-1], "--decision")
            plan = loading.plan_load(table, decision, query.beta, query.min_support, options)
        else:
            snapshot = client.snapshot(query.space)
            plan = client.plan_addition(snapshot.summary, snapshot.approximations, table, options)
    except BadInput as error:
        plan, problem = Plan(None, None, 1, [], []), str(error)
    return Preview(
        rows=table.row_count,
        columns=[ColumnPreview(name=name, examples=_examples(table, name)) for name in table.names],
        id=plan.id_column,
        decision=decision,
        structures=[
            StructurePreview(name=each.name, kinds=_kinds(each), note=each.note)
            for each in plan.structures
        ],
        notes=plan.notes,
        problem=problem,
    )


def _kinds(structure: PlannedStructure) -> dict[str, str]:
    kinds, ends = structure.source["kinds"], structure.source.get("ends", {})
    return {column: kind for name, kind in kinds.items() for column in ends.get(name, [name])}


def _examples(table: Table, name: str) -> list[str]:
    cells = table.cells[name][:100].drop_null().to_pylist()
    return list(dict.fromkeys(str(cell)[:_EXAMPLE_LENGTH] for cell in cells))[:_EXAMPLES]
