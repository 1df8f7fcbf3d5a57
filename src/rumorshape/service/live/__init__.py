"""Following a stream of posts on event time. docs/watch.md has the rules."""

from rumorshape.service.live.follower import Update, watch
from rumorshape.service.live.settings import Settings

__all__ = ["Settings", "Update", "watch"]
