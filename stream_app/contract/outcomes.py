"""The outcomes. Every command gets exactly one, and a renumbering adds a `checkpoint`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from stream_app.contract.commands import Encoding
from stream_app.core.approximation.measures import Measures
from stream_app.core.description import Description
from stream_app.errors import Code


class _Published(BaseModel):
    """A later release may add fields, so unknown ones are ignored."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, defer_build=True)


class Place(_Published):
    """A message in the commands topic."""

    partition: int
    offset: int


class Cause(Place):
    """The command and its place in the log. What could not be read from it is null."""

    type: str | None = Field(description="The command's type, as it was given.")
    name: str | None = Field(description="The structure or model that the command names.")
    id: str | None = Field(description="The command's id.")
    digest: str | None = Field(default=None, description="Of the content, if there is an id.")
    upload: str | None = Field(default=None, description="Its upload id, if it came in chunks.")
    chunks: list[int] | None = Field(default=None, description="Their offsets, in index order.")
    origin: Place | None = Field(default=None, description="Where it landed, if not at home.")


class SetChange(_Published):
    """Lists hold ids. In a Roaring space, text is a base64 portable bitmap of positions."""

    model: str
    label: str = Field(alias="class")
    set: Literal["lower", "upper"]
    added: list[str] | str = Field(description="The objects that entered the set.")
    removed: list[str] | str = Field(description="The objects that left the set.")
    size: int = Field(description="The size of the set after the last part.")


class ObjectList(_Published):
    """Some of the objects that joined or left the space."""

    ids: list[str] | None = Field(description="In position order. Null means position + 1.")
    positions: list[int] | str = Field(description="From zero; Roaring in a Roaring space.")
    previous: list[int] | str | None = Field(
        default=None, description="In a checkpoint that renumbers, the positions that they had."
    )


class EventMeasures(_Published):
    """Parts may each hold some of the measures; merge them."""

    objects: int = Field(description="How many objects the space now has.")
    models: dict[str, Measures] = Field(description="For every model, in their order.")
    structures: dict[str, Measures] = Field(description="Those that this command could change.")


class _Outcome(_Published):
    type: str
    format: int = Field(description="The version of the event format.")
    space: str | None
    version: int | None
    cause: Cause
    time: str | None = Field(
        default=None, description="When it was decided, in UTC. The first release gave none."
    )

    def published(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class SetsHead(_Outcome):
    """What every part of a `changed` or a `checkpoint` event repeats."""

    space: str
    version: int = Field(description="One more for each command that is accepted.")
    encoding: Encoding = Field(description="The space's encoding, which never changes.")
    numbering: int = Field(default=0, description="A position means something only with this.")
    structure: Description | None = Field(default=None, description="If added or replaced.")
    renamed: dict[str, dict[str, str]] = Field(
        default_factory=dict, description="By structure, columns that now have names of their own."
    )
    deleted: bool = Field(default=False, description="The space is gone, and every set is emptied.")


class _Sets(SetsHead):
    part: int = Field(description="From 1. The version is complete when this equals `parts`.")
    parts: int = Field(description="How many consecutive messages the event takes.")
    changes: list[SetChange] = Field(description="Only sets that changed; one may come repeatedly.")
    measures: EventMeasures
    objects_added: list[ObjectList] = Field(
        default_factory=list, description="Take these in before the changes."
    )
    objects_removed: list[ObjectList] = Field(
        default_factory=list, description="The changes also take them out of their sets."
    )


class Changed(_Sets):
    """The command was accepted. Apply `added` and `removed` to sets that start empty."""

    type: Literal["changed"]


class Checkpoint(_Sets):
    """Every object and set at this version, as if added. Empty your own, and then apply it."""

    type: Literal["checkpoint"]


class Duplicate(_Outcome):
    """This id was accepted before with the same content. Nothing changed."""

    type: Literal["duplicate"]
    space: str
    version: int = Field(description="The version that the original command made.")


class Rejected(_Outcome):
    """The command was refused. Nothing changed, and its id is still free."""

    type: Literal["rejected"]
    space: str | None = Field(description="As the command or else its key names it.")
    version: int | None = Field(description="The space's current version, if it is known.")
    code: Code
    message: str = Field(description="The cause, for people. Its wording may change.")


Outcome = Annotated[Changed | Checkpoint | Duplicate | Rejected, Field(discriminator="type")]
OUTCOME: TypeAdapter[Outcome] = TypeAdapter(Outcome, config=ConfigDict(defer_build=True))
