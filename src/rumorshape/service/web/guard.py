"""Who may use the service: the Host and Origin headers, and the token."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rumorshape.service.web import pages
from rumorshape.service.web.refusals import Refused

LOOPBACK = frozenset({"localhost", "127.0.0.1", "[::1]"})
_ON_EVERY_ANSWER = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}
_LONGEST_FORM_BYTES = 4096


@dataclass(frozen=True)
class Access:
    #: The names that the Host header may have. None allows any, which is safe only with a token.
    hosts: frozenset[str] | None = LOOPBACK
    token: str | None = field(default=None, repr=False)

    def authorises(self, request: Request) -> bool:
        """Whether the request has the token, or the cookie of a browser that has given it."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self.token is None or (scheme.lower() == "bearer" and self.is_token(given)):
            return True
        name, value = self.cookie()
        return hmac.compare_digest(request.cookies.get(name, "").encode(), value.encode())

    def is_token(self, given: str) -> bool:
        return self.token is not None and hmac.compare_digest(given.strip().encode(), self.token.encode())

    def cookie(self) -> tuple[str, str]:
        """Its name and value. All ports of a host share cookies, so each token has a name of its own."""
        digest = hmac.new((self.token or "").encode(), b"signed in", "sha256").hexdigest()
        return f"rumorshape-{digest[:8]}", digest[8:]

    def check_site(self, request: Request) -> None:
        # A foreign page can point its own name at 127.0.0.1, but it cannot change the Host that it sends.
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if self.hosts is not None and (name if port.isdecimal() else host) not in self.hosts:
            raise Refused(400, "The Host header does not name this service. Start it with --allow-host NAME.")
        # Any page may post to any address, and the browser then says which page it was.
        own = f"http://{host}", f"https://{host}"
        if request.headers.get("origin", own[0]).lower() not in own:
            raise Refused(403, "Pages from other sites may not use this service.")


class Guard:
    """With a token, every route needs it but the `open_paths`. A browser is asked for it on a page."""

    def __init__(self, app: ASGIApp, access: Access, open_paths: Collection[str]) -> None:
        self._app, self._access, self._open_paths = app, access, open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _ON_EVERY_ANSWER.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            answer = await self._answerer(Request(scope, receive)) if scope["type"] == "http" else self._app
            await answer(scope, receive, send_with_headers)
        except Refused as refused:
            await refused.response(scope, receive, send_with_headers)

    async def _answerer(self, request: Request) -> ASGIApp:
        self._access.check_site(request)
        if self._access.token and request.method == "POST" and request.scope["query_string"] == b"sign-in":
            return await self._sign_in(request)
        if self._access.authorises(request) or request.scope["path"] in self._open_paths:
            return self._app
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return _ask_for_token(wrong=False)
        raise Refused(
            401,
            "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.",
            {"WWW-Authenticate": "Bearer"},
        )

    async def _sign_in(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if (
            "transfer-encoding" in request.headers
            or not length.isdecimal()
            or int(length) > _LONGEST_FORM_BYTES
        ):
            return _ask_for_token(wrong=True)
        form = parse_qs((await request.body()).decode("latin-1"))
        if not self._access.is_token(form.get("token", [""])[0]):
            return _ask_for_token(wrong=True)
        # Relative, so that it holds behind a proxy that adds a prefix.
        response = RedirectResponse("./" + quote(request.scope["path"].rpartition("/")[2]), 303)
        is_secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(*self._access.cookie(), httponly=True, samesite="lax", secure=is_secure)
        return response


def _ask_for_token(*, wrong: bool) -> Response:
    headers = {"WWW-Authenticate": "Bearer", "Content-Security-Policy": pages.POLICY}
    return HTMLResponse(pages.sign_in_page(wrong=wrong), 401, headers)
