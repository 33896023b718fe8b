"""The three outcomes. Every command gets exactly one."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from stream_app.contract.commands import Encoding
from stream_app.core.description import Description
from stream_app.core.measures import Measures
from stream_app.errors import Code


class _Published(BaseModel):
    """A later release may add fields, so unknown ones are ignored."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, defer_build=True)


class Place(_Published):
    partition: int
    offset: int


class Cause(Place):
    """The command and its place in the log. What could not be read from it is null."""

    type: str | None
    name: str | None
    id: str | None
    digest: str | None = Field(default=None, description="Of the content, if there is an id.")
    chunks: list[int] | None = Field(default=None, description="Their offsets, in index order.")
    origin: Place | None = Field(default=None, description="Where it landed, if not at home.")


class SetChange(_Published):
    """Lists hold ids. In a Roaring space, text is a base64 portable bitmap of positions."""

    model: str
    label: str = Field(alias="class")
    set: Literal["lower", "upper"]
    added: list[str] | str
    removed: list[str] | str
    size: int = Field(description="The size of the set after the last part.")


class ObjectList(_Published):
    ids: list[str] | None = Field(description="In position order. Null means position + 1.")
    positions: list[int] | str = Field(description="From zero; Roaring in a Roaring space.")


class EventMeasures(_Published):
    """Parts may each hold some of the measures; merge them."""

    objects: int
    models: dict[str, Measures]
    structures: dict[str, Measures] = Field(description="Those that this command could change.")


class _Outcome(_Published):
    format: int
    cause: Cause


class Changed(_Outcome):
    """The command was accepted. Apply `added` and `removed` to sets that start empty."""

    type: Literal["changed"]
    space: str
    version: int
    encoding: Encoding
    part: int
    parts: int
    changes: list[SetChange] = Field(description="Only the sets that changed.")
    measures: EventMeasures
    structure: Description | None = Field(default=None, description="If added or replaced.")
    objects_added: list[ObjectList] = Field(default_factory=list)
    objects_removed: list[ObjectList] = Field(default_factory=list)


class Duplicate(_Outcome):
    """This id was accepted before with the same content. Nothing changed."""

    type: Literal["duplicate"]
    space: str
    version: int = Field(description="The version that the original command made.")


class Rejected(_Outcome):
    """The command was refused. Nothing changed, and its id is still free."""

    type: Literal["rejected"]
    space: str | None
    version: int | None = Field(description="The space's current version, if it is known.")
    code: Code
    message: str


Outcome = Annotated[Changed | Duplicate | Rejected, Field(discriminator="type")]
OUTCOME: TypeAdapter[Outcome] = TypeAdapter(Outcome, config=ConfigDict(defer_build=True))
