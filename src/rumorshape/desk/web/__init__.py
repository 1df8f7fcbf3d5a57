"""The desk's pages. They need the ``serve`` extra."""

from rumorshape.desk.web.app import create_app

__all__ = ["create_app"]
