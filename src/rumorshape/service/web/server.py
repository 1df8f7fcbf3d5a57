"""The process: where it listens, and what it says."""

import ipaddress
import logging
import os
import socket
from collections.abc import Callable, Sequence

import uvicorn
from starlette.types import ASGIApp

from rumorshape.errors import OptionError
from rumorshape.progress import notes
from rumorshape.service.web.admission import THREAD_NAME
from rumorshape.service.web.guard import LOOPBACK, Access

TOKEN_VARIABLE = "RUMORSHAPE_TOKEN"
_MAKE_ONE = 'python -c "import secrets; print(secrets.token_urlsafe())"'
_SHORT_TOKEN = 16


def run(
    make_app: Callable[[Access], ASGIApp],
    host: str,
    port: int,
    *,
    allowed_hosts: Sequence[str],
    ready: str = "",
) -> None:
    """Answer requests until interrupted, with the token of `TOKEN_VARIABLE` if it is set.

    Connections are accepted only once `make_app` has returned. `ready` ends the line that says so.
    """
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token and not token.isascii():
        raise OptionError(f"{TOKEN_VARIABLE} is not ASCII, as a header must be. Make one with {_MAKE_ONE}.")
    if token and len(token) < _SHORT_TOKEN:
        notes.warning(f"{TOKEN_VARIABLE} is short enough to guess. Make one with {_MAKE_ONE}.")
    with _bound(host, port, may_be_public=token is not None) as listener:
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        any_host = not allowed_hosts and not ipaddress.ip_address(address).is_loopback
        hosts = LOOPBACK | {name.lower() for name in (shown, host, *allowed_hosts)}
        app = make_app(Access(None if any_host else hosts, token))
        config = uvicorn.Config(
            app,
            log_level="error",
            access_log=False,
            server_header=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=30,
        )
        notes.addFilter(_is_not_about_a_request)
        listener.listen()
        notes.info(f"Ready at http://{shown}:{port}/ {ready}".strip())
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int, *, may_be_public: bool) -> socket.socket:
    try:
        # With the protocol stated, asyncio turns off Nagle's algorithm, which would delay answers by 40 ms.
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not may_be_public and not ipaddress.ip_address(address[0]).is_loopback:
            raise OptionError(
                f"--host {host} lets other machines in, so it needs a token in the environment variable "
                f"{TOKEN_VARIABLE}. Make one with {_MAKE_ONE}."
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise OptionError(
            f"Cannot listen on {host} port {port}: {cause}. Give another --host or --port."
        ) from None
    return listener


def _is_not_about_a_request(record: logging.LogRecord) -> bool:
    return not (record.threadName or "").startswith(THREAD_NAME)
