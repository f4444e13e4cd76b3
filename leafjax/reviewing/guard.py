"""What keeps other users, other sites and oversized requests out of the server."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 2_000_000
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
"""Any port, for a tunnel may end at another."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """The token is the first part of every path."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(scope, token)
        await (PlainTextResponse(*refusal) if refusal else app)(scope, receive, send_with_headers)

    return guard


def _refusal(scope: Scope, token: str) -> tuple[str, int] | None:
    headers = Headers(scope=scope)
    host, given = headers.get("host", ""), scope["path"].lstrip("/").partition("/")[0]
    if not _OWN_HOST.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
        return "Only this machine's own page is served.", 403
    if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        return "Open the whole address that leafjax review printed.", 403
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
        return f"A request must state its length, of up to {MOST_BYTES:,} bytes.", 413
    return None
