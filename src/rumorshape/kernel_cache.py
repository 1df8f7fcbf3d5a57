"""Numba's cache of compiled kernels, made quick to load and safe to upgrade over."""

import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load machine code without first importing the compiler, which is a third of a short command."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(signature, context)
            except (AttributeError, ImportError):  # an earlier release cached it for a type that is gone
                self.flush()
        return None

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """A kernel holds copies of those that it calls, but Numba only watches its own file for changes."""
        called = _modules_used(self._py_func.__module__)
        return *super()._index_key(signature, codegen), *sorted(map(_checksum, called))


@cache
def _modules_used(name: str) -> frozenset[str]:
    """This module, and those of its package from which it takes kernels, directly or not."""
    package, found, unread = name.partition(".")[0], {name}, [name]
    while unread:
        for value in vars(sys.modules[unread.pop()]).values():
            if isinstance(value, Dispatcher | ModuleType):
                home = value.__name__ if isinstance(value, ModuleType) else value.py_func.__module__
                # What a package holds depends on what has been imported so far.
                if home not in found and home.startswith(f"{package}.") and not hasattr(value, "__path__"):
                    found.add(home)
                    unread.append(home)
    return frozenset(found)


@cache
def _checksum(module: str) -> int:
    return crc32(Path(str(sys.modules[module].__file__)).read_bytes())
