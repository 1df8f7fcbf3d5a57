"""Scoring over HTTP. It needs the ``serve`` extra. docs/serve.md has the interface."""

from rumorshape.service.web.admission import Limits
from rumorshape.service.web.app import create_app
from rumorshape.service.web.guard import Access
from rumorshape.service.web.server import serve

__all__ = ["Access", "Limits", "create_app", "serve"]
