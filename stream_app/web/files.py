"""Serves the page's files with fixed types.

Python's guess comes from the registry on Windows, which may call a script plain text. A browser
would then refuse to run it.
"""

import os
from pathlib import Path

from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parent / "page"
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


async def index() -> FileResponse:
    return FileResponse(_FOLDER / "index.html", media_type=_TYPES[".html"])


class PageFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=_FOLDER)

    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers["content-type"] = _TYPES.get(Path(full_path).suffix, "text/plain")
        return response
