"""How long work tells whoever is watching. The library prints nothing itself.

Notes go to the ``rumorshape`` logger. Progress goes to the display that the caller installed, if any.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

notes = logging.getLogger("rumorshape")
display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Advance]:
    """Yield a function that reports how much more of `total` is done."""
    show = display.get()
    if show is None:
        yield lambda _amount: None
    else:
        with show(description, total) as advance:
            yield advance
