"""The relations that there are, told apart by `kind`."""

from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter

from stream_app.core.relations.equivalence import Bins, Equivalence
from stream_app.core.relations.tolerance import Tolerance

AnyRelation = Annotated[Equivalence | Bins | Tolerance, Field(discriminator="kind")]
RELATION: TypeAdapter[AnyRelation] = TypeAdapter(AnyRelation, config=ConfigDict(defer_build=True))
