"""The HTTP API and the web console. Both go through the client alone."""

from stream_app.web.server import serve

__all__ = ["serve"]
