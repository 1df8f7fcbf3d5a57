"""Following a stream of posts by the times in its events. docs/watch.md has the rules."""

from rumorshape.service.live.settings import Settings
from rumorshape.service.live.stream import Batch, follow
from rumorshape.service.live.watcher import Update, watch

__all__ = ["Batch", "Settings", "Update", "follow", "watch"]
