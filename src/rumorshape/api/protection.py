"""The check that a result never replaces a file that it was made from."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from rumorshape.checks import check_path
from rumorshape.errors import InputError, OutputError
from rumorshape.readers import is_read
from rumorshape.write import history_path


def protect_inputs(output: str | os.PathLike[str] | None, *inputs: object) -> None:
    """Refuse an `output` that is one of `inputs`, or a file of posts or labels in a folder among them.

    `inputs` may be paths, globs, ``-`` and lists of those. Anything else, such as a table, is passed over.
    A detector's history file counts as part of the detector, whether that is read or written.
    """
    if output is None:
        return
    check_path("The output", output)
    listed = [each for item in inputs for each in (item if isinstance(item, list | tuple) else [item])]
    locations = [os.fspath(each) for each in listed if isinstance(each, str | os.PathLike)]
    for written in _with_history(output):
        if any(_reads(location, written) for location in locations):
            raise OutputError(f"{written} is an input, and would be lost. Write the result to another file.")


def _with_history(path: str | os.PathLike[str]) -> list[Path]:
    """`path` and the history file beside it, where they exist."""
    return [each for each in (Path(path), history_path(path)) if os.path.isfile(each)]  # noqa: PTH113


def _reads(location: str, path: Path) -> bool:
    # An input that cannot be found is reported when it is read.
    with suppress(InputError, OSError):
        if location == "-":
            return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
        return any(map(path.samefile, _with_history(location))) or is_read(path, [location])
    return False
