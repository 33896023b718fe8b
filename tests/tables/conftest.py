import pytest

from stream_app.tables.options import ColumnOptions, ReadOptions
from stream_app.tables.planning import plan_space
from stream_app.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Read a file's content (text or bytes), a path or a frame."""

    def read(source, name="table.csv", **options):
        if isinstance(source, str | bytes):
            content, source = source, tmp_path / name
            source.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(source, ReadOptions(**options))

    return read


@pytest.fixture
def load(read):
    """Plan a space, with the options of both classes as keywords."""

    def load(source, decision="class", **options):
        own = {k: options.pop(k) for k in ColumnOptions.__dataclass_fields__ if k in options}
        return plan_space(read(source, **options), decision, ColumnOptions(**own))

    return load


@pytest.fixture
def cells(load):
    """Plan a space, and give its ids, labels and columns as lists."""

    def cells(source, decision="class", **options):
        plan = load(source, decision, **options)
        found = {
            name: values.to_pylist()
            for structure in plan.structures
            for name, values in structure.columns.items()
        }
        ids = {} if plan.objects is None else {"id": plan.objects.to_pylist()}
        return {**ids, **found, "class": plan.decision.to_pylist()}

    return cells
