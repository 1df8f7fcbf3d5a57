"""Checks of the values that Python callers give. Each raises an `OptionError` that names the option."""

from collections.abc import Collection
from numbers import Integral
from os import PathLike

from rumorshape.errors import OptionError

# LightGBM takes its seed as a signed 32-bit integer.
_LARGEST_SEED = 2**31 - 1


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise OptionError(f"{name} is {value!r}. Give True or False.")


def check_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} is {value!r}. Give a whole number, {least} or more.")


def check_seed(seed: object) -> None:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= int(seed) <= _LARGEST_SEED:
        raise OptionError(f"--seed is {seed!r}. Give a whole number from 0 to {_LARGEST_SEED}.")


def check_path(name: str, value: object) -> None:
    if not isinstance(value, str | PathLike):
        raise OptionError(f"{name} is {value!r}. Give a path.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} is {value!r}. Choose from {', '.join(choices)}.")


def check_type(name: str, value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise OptionError(f"{name} is of type {type(value).__name__}. Give one of type {expected.__name__}.")
