"""A lasting queue that learns from a team's own checks. docs/desk.md describes it.

`store` and `database` keep it. `updating` turns `posts` into an `edition`, the scored queue. `queue` is that
less the `decisions` that `checking` makes. `learning` changes the `models`, and `record` says if it helps.
"""
