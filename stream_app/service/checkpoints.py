"""A space at one version as bytes: a line of JSON, and then the arrays that it describes.

Logs and exports keep these, so the layout cannot change without a new `STORED_FORMAT`.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from stream_app.core.content import Content
from stream_app.core.definition import Definition
from stream_app.core.kernels.arrow import buffers_of, text_from_buffers
from stream_app.core.settings import Settings
from stream_app.core.table.columns import CodedColumn, Column, FloatColumn
from stream_app.core.table.dictionary import Dictionary
from stream_app.service.used_ids import UsedIds
from stream_app.service.versioned import FACTS, VersionedSpace

_PLAIN = "size", "numbered", "defaults", "skipped", "classes", "structures", "records"


class Checkpoint(NamedTuple):
    """`facts` are fields of `VersionedSpace`. The used ids are kept apart, as few readers ask."""

    facts: dict[str, Any]
    content: Content

    @classmethod
    def of(cls, space: VersionedSpace) -> "Checkpoint":
        facts = {name: getattr(space, name) for name in (*FACTS, "makers")}
        return cls(facts, Content.of(space.state))

    def restored(self, name: str, used_ids: UsedIds | None = None) -> VersionedSpace:
        state = self.content.restored()
        return VersionedSpace(name, state=state, used_ids=used_ids or UsedIds(), **self.facts)

    def encoded(self) -> bytes:
        content, buffers = self.content, list[memoryview]()

        def described(array: NDArray[Any]) -> list[Any]:
            buffers.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            return [array.dtype.str, *array.shape]

        present = np.zeros(content.size, np.bool_)
        present[content.positions] = True
        bounds, text = buffers_of(content.names)
        head = {
            **{name: getattr(content, name) for name in _PLAIN},
            "facts": self.facts,
            "settings": content.settings.model_dump(exclude={"models"}),
            "models": {name: each.as_json() for name, each in content.models.items()},
            "present": np.packbits(present),
            "name_lengths": np.diff(bounds).astype(np.uint16),
            "names": text[bounds[0] :],
            "serials": content.serials,
            "labels": content.labels,
        }
        arrays = {n: described(head.pop(n)) for n in list(head) if isinstance(head[n], np.ndarray)}
        columns: dict[str, dict[str, Any]] = {}
        for name, column in content.columns.items():
            if isinstance(column, FloatColumn):
                columns[name] = {"kind": column.kind, "values": described(column.values)}
            else:
                coding = {"others": column.dictionary.others, "gap": column.dictionary.gap}
                coding |= {"codes": described(column.codes)}
                coding |= {"numbers": described(column.dictionary.numbers)}
                columns[name] = {"kind": column.kind, **coding}
        line = orjson.dumps(head | {"arrays": arrays, "columns": columns})
        return b"".join([line, b"\n", *buffers])

    @classmethod
    def decoded(cls, data: bytes) -> "Checkpoint":
        start = data.index(b"\n") + 1
        head = orjson.loads(memoryview(data)[:start])

        def following(described: list[Any]) -> NDArray[Any]:
            nonlocal start
            dtype, *shape = described
            array = np.frombuffer(data, dtype, prod(shape), start)
            start += array.nbytes
            return array.reshape(shape).copy()

        def column_of(given: dict[str, Any]) -> Column:
            if "values" in given:
                return FloatColumn(following(given["values"]), given["kind"])
            codes, numbers = following(given["codes"]), following(given["numbers"])
            dictionary = Dictionary(numbers, given["others"], given["gap"])
            return CodedColumn(codes, dictionary, given["kind"])

        arrays = {name: following(described) for name, described in head["arrays"].items()}
        bounds = np.append(0, arrays["name_lengths"].cumsum(dtype=np.int64))
        content = Content(
            **{name: head[name] for name in _PLAIN},
            settings=Settings.model_validate(head["settings"]),
            positions=np.unpackbits(arrays["present"]).nonzero()[0],
            names=text_from_buffers(bounds, arrays["names"]),
            serials=arrays["serials"],
            labels=arrays["labels"],
            columns={name: column_of(given) for name, given in head["columns"].items()},
            models={n: Definition.model_validate(each) for n, each in head["models"].items()},
        )
        makers = {name: tuple(maker) for name, maker in head["facts"]["makers"].items()}
        return cls(head["facts"] | {"makers": makers}, content)
