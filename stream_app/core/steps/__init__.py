"""The commands, for `Space` and the service alike.

Making a step reads its input and makes its choices, `require` holds it against the limits, and
either may refuse. Only `apply` changes the state. A replay passes the recorded choices, and skips
`require`, since the limits may have changed since.
"""

from stream_app.core.steps.checks import Step
from stream_app.core.steps.creating import CreateSpace
from stream_app.core.steps.models import PutModel, RemoveModel
from stream_app.core.steps.objects import AddObjects, label_objects, remove_objects
from stream_app.core.steps.restoring import DeleteSpace, RestoreSpace
from stream_app.core.steps.structures import PutStructure, RemoveStructure
from stream_app.core.steps.upserting import Upsert

__all__ = [
    "AddObjects",
    "CreateSpace",
    "DeleteSpace",
    "PutModel",
    "PutStructure",
    "RemoveModel",
    "RemoveStructure",
    "RestoreSpace",
    "Step",
    "Upsert",
    "label_objects",
    "remove_objects",
]
