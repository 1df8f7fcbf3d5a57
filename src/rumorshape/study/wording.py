"""Numbers and names as they appear in summaries."""

from typing import Any

UNDEFINED = "n/a"
ORDER_NAMES = {
    "priority": "Priority",
    "expected": "Posts to come alone",
    "suspicion": "Suspicion alone",
    "fastest": "Fastest first",
    "biggest": "Biggest first",
    "random": "Random",
}


def span(hours: float) -> str:
    return f"{hours * 60:.3g} min" if hours < 1 else f"{round(hours, 1):,g} h"


def percent(figures: dict[str, Any], name: str) -> str:
    """``54.2% (47.1 to 60.3)``"""
    return _figure(figures, name, 100, ".1f", "%")


def points(figures: dict[str, Any], name: str) -> str:
    """A difference in percentage points: ``+4.2 (-1.0 to +9.3)``"""
    return _figure(figures, name, 100, "+.1f", "")


def fraction(figures: dict[str, Any], name: str) -> str:
    """``0.71 (0.65 to 0.78)``"""
    return _figure(figures, name, 1, ".2f", "")


def _figure(figures: dict[str, Any], name: str, scale: int, form: str, unit: str) -> str:
    value, interval = figures.get(name), figures.get(f"{name}_interval")
    if value is None:
        return UNDEFINED
    text = f"{value * scale:{form}}{unit}"
    return f"{text} ({interval[0] * scale:{form}} to {interval[1] * scale:{form}})" if interval else text
