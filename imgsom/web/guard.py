"""What every request must pass, so that no other site and no other user gets in."""

import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imgsom.web.protocol import failure

LARGEST_UPLOAD = 200_000_000

# Any other name may be a stranger's that resolves to this machine. A tunnel may change the port.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_FRONT_END = re.compile(r"/|/static/.*")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. The token is never a cookie, which would go to every port of this host."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if not _OWN_HOST.fullmatch(host := headers.get("host", "")):
            return failure(403, "This server answers only as 127.0.0.1 or localhost.")
        if headers.get("origin") not in (None, f"http://{host}"):
            return failure(403, "This server answers only its own page.")
        if not (_FRONT_END.fullmatch(request.scope["path"]) or self._has_token(request)):
            return failure(401, "Open the address that imgsom serve printed. Each run has its own.")
        if "transfer-encoding" in headers:
            return failure(411, "Send the body with a Content-Length.")
        if int(headers.get("content-length", 0)) > LARGEST_UPLOAD:
            return failure(413, f"That file is over {LARGEST_UPLOAD // 10**6} MB. Shrink it first.")
        return None

    def _has_token(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = bearer or request.query_params.get("token", "")  # an <img> can send no header
        return secrets.compare_digest(given.encode(), self.token.encode())
