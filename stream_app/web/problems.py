"""Every error leaves as JSON with a code and a message that names its cause."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from typing_extensions import TypedDict

from stream_app import errors
from stream_app.errors import Code, RoughstreamError, quoted


class Problem(TypedDict):
    code: str
    message: str


class HttpError(RoughstreamError):
    """A request that the HTTP layer itself turns down."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


_KINDS: dict[type[Exception], tuple[int, str]] = {
    errors.Gone: (410, "gone"),
    errors.NotFound: (404, "not_found"),
    errors.DamagedLog: (409, Code.DAMAGED_LOG),
    errors.Rebuilding: (503, "rebuilding"),
    errors.Unavailable: (503, "unavailable"),
    errors.BadInput: (422, Code.INVALID),
}
_MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The request came from another site.",
    404: "There is no such space, version, model, class or object.",
    409: "The space's log is damaged.",
    410: "The version was compacted away, or deleted with its space.",
    413: "The body is too large.",
    422: "The input cannot be used.",
    503: "The cache is rebuilding, or a server is unreachable. Try again.",
}
# Spelled out, since FastAPI would give a model the media type of its route, even of a stream.
_CONTENT = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"content": _CONTENT, "description": meaning} for status, meaning in _MEANINGS.items()
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def describe(error: RoughstreamError) -> tuple[int, Problem]:
    if isinstance(error, HttpError):
        status, code = error.status, error.code
    elif isinstance(error, errors.Refusal):
        status, code = 422, error.code
    else:
        status, code = next(found for kind, found in _KINDS.items() if isinstance(error, kind))
    return status, Problem(code=code, message=str(error))


def respond(error: RoughstreamError) -> JSONResponse:
    status, problem = describe(error)
    return JSONResponse(problem, status, _HEADERS.get(status))


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(RoughstreamError)
    async def ours(request: Request, error: RoughstreamError) -> JSONResponse:
        return respond(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = (
            f"{quoted(fault['loc'][1])}: "
            + ("unknown parameter" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()[:3]
        )
        return respond(errors.BadInput("; ".join(faults)))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(request: Request, error: ClientDisconnect) -> JSONResponse:
        return respond(errors.BadInput("the body was cut short"))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        problem = Problem(code=error.detail.lower().replace(" ", "_"), message=error.detail)
        return JSONResponse(problem, error.status_code, error.headers)
