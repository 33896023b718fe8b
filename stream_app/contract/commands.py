"""The commands. Cells stay as they arrived; the core checks them, naming the object."""

from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import (
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from stream_app.core.definition import Definition, OwnName
from stream_app.core.inputs.validation import BY_COLUMN, FOR_ALL, Name, Strict, parse
from stream_app.core.limits import LONGEST_NAME
from stream_app.core.relations.equivalence import Bins, Edges
from stream_app.core.relations.kinds import AnyRelation
from stream_app.core.settings import Settings
from stream_app.errors import Code, Refusal


def _list_or_arrow(value: object) -> object:
    if not isinstance(value, list | pa.Array):
        raise ValueError("Input should be a list")
    return value


def _a_list(value: object) -> object:
    if not isinstance(value, list):
        raise ValueError("Input should be a list")
    return value


def _brings_values(columns: object) -> str:
    return FOR_ALL if isinstance(columns, list) else BY_COLUMN


def _column_of(cell: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"type": "array", "items": cell})


_ID = {"type": ["string", "integer", "boolean"], "minLength": 1, "maxLength": LONGEST_NAME}
_LABEL = _ID | {"type": ["string", "integer", "boolean", "null"]}
_INTERVAL = {"type": "array", "items": {"type": ["number", "null"]}, "minItems": 2, "maxItems": 2}
_CELL = {"anyOf": [{"type": ["string", "number", "boolean", "null"]}, _INTERVAL]}
_RECORD = {
    "type": "object",
    "properties": {
        "object": _ID,
        "values": {"type": "object", "additionalProperties": _CELL},
        "label": _LABEL,
        "remove": {"type": "boolean"},
    },
    "required": ["object"],
    "additionalProperties": False,
}

Objects = Annotated[Any, PlainValidator(_list_or_arrow), _column_of(_ID)]
Decision = Annotated[Any, PlainValidator(_list_or_arrow), _column_of(_LABEL)]
Columns = dict[Name, Annotated[Any, PlainValidator(_list_or_arrow), _column_of(_CELL)]]
Flags = Annotated[Any, PlainValidator(_list_or_arrow), _column_of({"type": ["boolean", "null"]})]
Records = Annotated[Any, PlainValidator(_a_list), _column_of(_RECORD)]
Time = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
Encoding = Literal["ids", "roaring"]


class _Addressed(Strict):
    space: Name = Field(description="Also the message's key, in UTF-8.")
    id: Name | None = Field(default=None, description="Makes a retry safe: it counts only once.")
    expected_version: int | None = Field(
        default=None,
        ge=0,
        lt=2**63,
        description="Reject unless the space is at this version, which is 0 while there is none.",
    )
    time: Time | None = Field(
        default=None, description="In an imported log, when the command was accepted originally."
    )


class CreateSpace(_Addressed, Settings):
    """Start a space with its objects and their labels."""

    type: Literal["create_space"]
    objects: Objects | None = Field(default=None, description='Left out, they are "1", "2", ….')
    decision: Decision = Field(description="A label for each object; null is unlabelled.")
    encoding: Encoding = Field(
        default="ids", description="How events name objects: by id, or as bitmaps of positions."
    )
    id_column: Name | None = Field(default=None, description="Where tables have the ids.")
    decision_column: Name | None = Field(default=None, description="Where they have the labels.")


class PutStructure(_Addressed):
    name: Name = Field(description="The structure's name.")
    columns: Annotated[
        Annotated[Columns, Field(min_length=1), Tag(BY_COLUMN)]
        | Annotated[list[Name], Field(min_length=1), Tag(FOR_ALL)],
        Discriminator(_brings_values),
    ] = Field(description="Values by column name, or the names of columns that the space has.")
    objects: Objects | None = Field(
        default=None, description="Whose values these are. Left out, everyone's in position order."
    )
    relation: AnyRelation | None = Field(
        default=None, description="Left out, it is equivalence, and fractions are rejected."
    )
    source: dict[str, Any] = Field(
        default_factory=dict, description="Kept with the structure: how its columns were made."
    )
    objects_as_of: int | None = Field(
        default=None, ge=1, lt=2**63, description="Reject if objects changed after this version."
    )
    chosen_edges: dict[Name, Edges] | None = Field(
        default=None, description="In a log exported in format 1, the edges that `count` chose."
    )
    chosen: AnyRelation | None = Field(
        default=None, description="In an imported log, the relation that was recorded originally."
    )

    def relation_asked_for(self) -> AnyRelation | None:
        if self.chosen is not None or self.chosen_edges is None:
            return self.chosen or self.relation
        if not isinstance(self.relation, Bins):
            raise Refusal(Code.INVALID, "chosen_edges needs a relation of the kind bins")
        return Bins(edges=self.chosen_edges, missing=self.relation.missing)


class AddStructure(PutStructure):
    """Add one or more columns and a relation on them."""

    type: Literal["add_structure"]


class ReplaceStructure(PutStructure):
    """Give a structure new columns or a new relation."""

    type: Literal["replace_structure"]
    keep_relation: bool = Field(
        default=False, description="With no relation, columns of the same names keep theirs."
    )


class RemoveStructure(_Addressed):
    """Take a structure's votes back."""

    type: Literal["remove_structure"]
    name: Name = Field(description="The structure's name.")


class LabelObjects(_Addressed):
    """Set labels by object id. Null takes a label back."""

    type: Literal["label_objects"]
    labels: dict[str, Annotated[Any, WithJsonSchema(_LABEL)]] = Field(
        description="The new label by object id."
    )


class AddObjects(_Addressed):
    """Add objects, with their values in every column of every structure."""

    type: Literal["add_objects"]
    objects: Objects = Field(description="The new ids, which take the next positions.")
    decision: Decision = Field(description="A label for each new object; null is unlabelled.")
    structures: dict[Name, Columns] = Field(
        default_factory=dict, description="By structure and column, a value for each new object."
    )


class RemoveObjects(_Addressed):
    """Remove objects. Their positions stay empty."""

    type: Literal["remove_objects"]
    objects: Objects = Field(description="Their ids, in any order.")


class Upsert(_Addressed):
    """Add, change and remove objects by id, as `records`, or as `objects` with columns."""

    type: Literal["upsert"]
    records: Records | None = Field(default=None, description="Only their net effect counts.")
    objects: Objects | None = Field(default=None, description="An id for each row.")
    columns: Columns = Field(default_factory=dict, description="By column, a value for each row.")
    decision: Decision | None = Field(default=None, description="A label for each row.")
    remove: Flags | None = Field(default=None, description="True removes the row's object.")

    @model_validator(mode="after")
    def _has_one_form(self) -> "Upsert":
        by_column = self.columns or self.decision is not None or self.remove is not None
        if (self.records is None) == (self.objects is None) or (by_column and self.objects is None):
            raise ValueError("give either records, or objects with columns, decision and remove")
        return self


class PutModel(_Addressed, Definition):
    """Add a model, or define one anew. With nothing but `first`, it only becomes the first."""

    type: Literal["put_model"]
    name: OwnName = Field(description="The model's name.")
    first: bool = Field(default=False, description="Make it the default model.")


class RemoveModel(_Addressed):
    """Drop a model. Its sets are emptied."""

    type: Literal["remove_model"]
    name: Name = Field(description="The model's name.")


class DeleteSpace(_Addressed):
    """Delete the space. One that takes its name goes on from its version."""

    type: Literal["delete_space"]


class MakeCheckpoint(_Addressed):
    """Have the whole sets published. It makes no version."""

    type: Literal["make_checkpoint"]
    tidy: bool = Field(default=False, description="First make the cache afresh, as compact does.")


class RestoreSpace(_Addressed):
    """Start a space from an exported checkpoint. Only import-log sends it."""

    type: Literal["restore_space"]
    content: str = Field(description="The checkpoint, in base64.")
    used_ids: str = Field(description="Its command ids, in base64.")


Command = Annotated[
    CreateSpace
    | AddStructure
    | ReplaceStructure
    | RemoveStructure
    | LabelObjects
    | AddObjects
    | RemoveObjects
    | Upsert
    | PutModel
    | RemoveModel
    | DeleteSpace
    | MakeCheckpoint
    | RestoreSpace,
    Field(discriminator="type"),
]
COMMAND: TypeAdapter[Command] = TypeAdapter(Command, config=ConfigDict(defer_build=True))


def parse_command(fields: object) -> Command:
    return parse(COMMAND, fields)
