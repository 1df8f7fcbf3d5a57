"""Scoring over HTTP, and what the desk shares with it. It needs the ``serve`` extra. See docs/serve.md.

A request passes `guard` (who may ask) and `admission` (how much is taken on), and is then scored by
`answers`, on a thread or in one of the `processes`.
"""

from rumorshape.service.web import bodies, server
from rumorshape.service.web.admission import Admission
from rumorshape.service.web.app import create_app
from rumorshape.service.web.base import new_app
from rumorshape.service.web.guard import Access
from rumorshape.service.web.limits import Limits
from rumorshape.service.web.pages import HEAD, POLICY, upload_step
from rumorshape.service.web.queries import ReadQuery
from rumorshape.service.web.refusals import Refused
from rumorshape.service.web.request_progress import Cancelled

__all__ = [
    "HEAD",
    "POLICY",
    "Access",
    "Admission",
    "Cancelled",
    "Limits",
    "ReadQuery",
    "Refused",
    "bodies",
    "create_app",
    "new_app",
    "server",
    "upload_step",
]
