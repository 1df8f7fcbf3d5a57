"""The options of training: their defaults, and the check that is made before any input is read."""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Literal, get_args

from rumorshape.checks import check_choice, check_seed
from rumorshape.detector.models.shape import Method
from rumorshape.errors import OptionError
from rumorshape.events import Edges

#: ``same-period`` keeps a history that helps within the labelled period, though not on later cascades.
UseOfHistory = bool | Literal["same-period"]

#: In hours.
HORIZONS = (0.25, 1.0, 4.0, 24.0, 48.0, 72.0, 120.0, 240.0)
ALL_EDGES: tuple[Edges, ...] = get_args(Edges)

_LONGEST_HORIZON_HOURS = 1_000_000


def check_training_options(
    *,
    method: Method = "shape",
    history: UseOfHistory = True,
    suspect: str = "false",
    horizons: Sequence[float] = HORIZONS,
    edges: Sequence[Edges] = ALL_EDGES,
    withhold: Sequence[str] = (),
    name: str | None = None,
    seed: int = 0,
) -> None:
    """Raise an `OptionError` for any of `train`'s options that is wrong whatever the input."""
    check_choice("--method", method, get_args(Method))
    if history not in (True, False, "same-period"):
        raise OptionError(f"history is {history!r}. Give True, False or 'same-period'.")
    if not isinstance(suspect, str):
        raise OptionError(f"--suspect is {suspect!r}. Give a label as text, such as 'false'.")
    if not (_is_list_of(horizons, Real) and len(horizons)):
        raise OptionError(f"horizons is {horizons!r}. Give a list of one or more numbers of hours.")
    for hours in horizons:
        if not 0 < hours <= _LONGEST_HORIZON_HOURS:
            raise OptionError(
                f"--horizon is {hours:,.10g} h. Give one above 0 and up to {_LONGEST_HORIZON_HOURS:,} h."
            )
    if not (_is_list_of(edges, str) and len(edges) and set(edges) <= set(ALL_EDGES)):
        raise OptionError(f"edges is {edges!r}. Give a list of 'observed', 'flat' or both.")
    if not _is_list_of(withhold, str):
        raise OptionError(f"withhold is {withhold!r}. Give a list of labels, such as [{suspect!r}].")
    if not isinstance(name, str | None):
        raise OptionError(f"name is {name!r}. Give text.")
    check_seed(seed)


def _is_list_of(values: object, kind: type) -> bool:
    if isinstance(values, str) or not isinstance(values, Collection):
        return False
    return all(isinstance(value, kind) for value in values)
