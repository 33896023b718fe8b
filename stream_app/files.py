"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from stream_app.errors import BadInput, quoted


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft, which takes the file's place once it is complete and on disk. A link is followed."""
    failure = f"Cannot write {quoted(str(path), 300)}"
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{failure}: it is not a plain file.")
        target = Path(os.path.realpath(path))  # `resolve` raises RuntimeError at a loop of links.
        with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            with Path(folder, "draft").open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(target)
    except OSError as error:
        raise BadInput(f"{failure}: {error.strerror or error}.") from None
