import mimetypes
from pathlib import Path

from stream_app import web

PAGE = Path(web.__file__).with_name("page")
TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".md": "text/plain",
    ".svg": "image/svg+xml",
}


def test_the_types_of_the_files_do_not_depend_on_the_system(site, monkeypatch):
    """Python reads them from the registry on Windows, where any program may have changed them."""
    mimetypes.init()
    for suffix in TYPES:
        monkeypatch.setitem(mimetypes.types_map, suffix, "application/x-other")
    files = {f"/page/{file.relative_to(PAGE)}": file for file in PAGE.rglob("*.*")}
    for path, file in {"/": PAGE / "index.html", **files}.items():
        response = site.http.get(site.http.base_url.join(path))
        assert response.content == file.read_bytes()
        assert response.headers["content-type"].partition(";")[0] == TYPES[file.suffix], path
