"""Tell which rumors to check first from how they spread.

Names load on first use, so that importing the package, or asking the command for help, costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rumorshape.errors import RumorshapeError

if TYPE_CHECKING:
    from rumorshape.api import (
        convert,
        evaluate,
        extract_features,
        fit,
        inspect,
        read,
        reproduce,
        score,
        simulate,
        train,
        write_report,
    )
    from rumorshape.cascades import Cascades
    from rumorshape.detector import Detector

__all__ = [
    "Cascades",
    "Detector",
    "RumorshapeError",
    "convert",
    "evaluate",
    "extract_features",
    "fit",
    "inspect",
    "read",
    "reproduce",
    "score",
    "simulate",
    "train",
    "write_report",
]

_HOMES = {"Cascades": "cascades", "Detector": "detector"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rumorshape' has no attribute {name!r}")
    return getattr(import_module(f"rumorshape.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
