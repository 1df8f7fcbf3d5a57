"""Checks of what Python callers give the service's functions."""

import os

from rumorshape.errors import OptionError


def check_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise OptionError(f"{name} is of type {type(value).__name__}. Give one of type {expected.__name__}.")


def path_text(name: str, value: object) -> str:
    """`value` as text, if it is text or a path."""
    if not isinstance(value, str | os.PathLike):
        raise OptionError(f"{name} is of type {type(value).__name__}. Give a path or text.")
    return os.fsdecode(value)
