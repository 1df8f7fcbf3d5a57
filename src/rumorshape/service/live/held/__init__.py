"""The cascades that a watch holds in memory, and how posts join and leave them."""
