"""Counts in words."""


def counted(count: int, noun: str) -> str:
    """For a noun that takes an s.

    >>> counted(1, "row"), counted(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
