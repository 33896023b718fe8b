"""Decides who may ask, and tells browsers what the page may do.

Without a token, the Host must be a loopback name, or a site that points its own name at this
machine would count as the same origin. With one, such a site still lacks the token.
"""

import re
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_app.errors import quoted
from stream_app.web.problems import HttpError, respond

_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The page's own files hold no data, so they need no token, and any site may link to them."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), is_api)
        await (respond(refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, is_api: bool) -> HttpError | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._token is None and not _LOOPBACK.fullmatch(host):
            advice = "use localhost, or start the server with a token"
            return HttpError(403, "forbidden", f"the host {quoted(host)} is not loopback; {advice}")
        if not is_api:
            return None
        same_origin = origin in (None, f"http://{host}", f"https://{host}")
        if not same_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return HttpError(403, "forbidden", "another site's page cannot use this API")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token is None or (
            scheme.lower() == "bearer" and compare_digest(given.encode(), self._token.encode())
        ):
            return None
        advice = "send the server's token as 'Authorization: Bearer …'"
        return HttpError(401, "unauthorized", advice)
