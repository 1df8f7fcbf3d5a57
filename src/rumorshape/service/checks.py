"""Checks of what Python callers give the service's functions."""

from rumorshape.errors import OptionError


def check_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise OptionError(f"{name} is of type {type(value).__name__}. Give one of type {expected.__name__}.")
