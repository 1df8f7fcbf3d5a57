"""A lasting queue that learns from a team's own checks. docs/desk.md describes it.

- On disk: `store` is the folder, and `database` is one SQLite file in it.
- Posts in: `adding` and `following` read them, `posts` keeps them, and `updating` makes the `scored_queue`.
- Labels in: `checking` and `labels` append to the log in `decisions`.
- Out: `open_queue` is the scored queue without the rows that were checked, and `web` shows it.
- Over time: `learning` adds to the `model_history`, and `track_record` says whether the desk is helping.
"""
