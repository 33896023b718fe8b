"""Puts the routes, the guard and the page together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from stream_app.contract.commands import COMMAND
from stream_app.contract.decisions import DecisionChange
from stream_app.contract.outcomes import OUTCOME
from stream_app.web import files, problems, spaces, streams, uploads
from stream_app.web.briefs import Brief
from stream_app.web.context import Context
from stream_app.web.guard import Guard
from stream_app.web.requests import EncodedPaths


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what FastAPI cannot see: the bodies that routes pass on unparsed, and the token."""
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        components = document["components"]
        adapters: dict[str, TypeAdapter[Any]]
        adapters = {"Command": COMMAND, "Outcome": OUTCOME, "Brief": TypeAdapter(Brief)}
        adapters["DecisionChange"] = TypeAdapter(DecisionChange)
        for name, adapter in adapters.items():
            schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
            components["schemas"] = schema.pop("$defs", {}) | components["schemas"] | {name: schema}
        for path in document["paths"].values():
            for operation in path.values():
                stream = operation["responses"]["200"]["content"].get("text/event-stream", {})
                # FastAPI writes OpenAPI 3.1, in which this word of 3.2 is not allowed.
                if "itemSchema" in stream:
                    stream["schema"] = {"type": "array", "items": stream.pop("itemSchema")}
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"token": []}]
        return document


def create_app(context: Context, token: str | None) -> FastAPI:
    app = _App(
        title="Roughstream",
        version=version("roughstream"),
        openapi_url="/api/openapi.json",
        # These two pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    problems.handle_errors(app)
    for routes in (spaces, streams, uploads):
        app.include_router(routes.router, prefix="/api", responses=problems.RESPONSES)
    app.add_api_route("/", files.index, include_in_schema=False)
    app.mount("/page", files.PageFiles())
    app.add_middleware(Guard, token=token)
    # The last one added runs first, so the guard sees the same path as the router.
    app.add_middleware(EncodedPaths)
    return app
