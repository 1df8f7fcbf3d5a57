"""From a file, a pipe or a Jetstream server to batches of posts, with the stream's time and its gaps."""

from rumorshape.service.live.stream.following import GAPS, Batch, Bookmark, Origin, Stream, follow

__all__ = ["GAPS", "Batch", "Bookmark", "Origin", "Stream", "follow"]
