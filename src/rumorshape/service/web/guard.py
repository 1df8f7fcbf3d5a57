"""Who may use the service: the Host, Origin and Authorization headers."""

import hmac
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rumorshape.service.web.refusals import Refused

LOOPBACK = frozenset({"localhost", "127.0.0.1", "[::1]"})
_ON_EVERY_ANSWER = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    #: The names that the Host header may have. None allows any, which is safe only with a token.
    hosts: frozenset[str] | None = LOOPBACK
    token: str | None = field(default=None, repr=False)

    def authorises(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode())
        )

    def check(self, method: str, headers: Headers) -> None:
        # A foreign page can point its own name at 127.0.0.1, but it cannot change the Host that it sends.
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if self.hosts is not None and (name if port.isdecimal() else host) not in self.hosts:
            raise Refused(400, "The Host header does not name this service. Start it with --allow-host NAME.")
        # Any page may post to any address, and the browser then says which page it was.
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise Refused(403, "Pages from other sites may not use this service.")
        if method not in ("GET", "HEAD") and not self.authorises(headers):
            raise Refused(
                401,
                "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": "Bearer"},
            )


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ON_EVERY_ANSWER)
            await send(message)

        try:
            if scope["type"] == "http":
                self._access.check(scope["method"], Headers(scope=scope))
            await self._app(scope, receive, send_with_headers)
        except Refused as refused:
            await refused.response(scope, receive, send_with_headers)
