"""What keeps a command from harming the user's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rumorshape.errors import OutputError


def protect_inputs(options: dict[str, Any]) -> None:
    """Refuse an output that would replace something the command reads."""
    output = options.get("output")
    if not isinstance(output, Path) or not output.is_file():
        return
    from rumorshape.readers import input_files

    paths: Sequence[Path] = input_files([name for name in options.get("inputs", []) if name != "-"])
    others = [value for name, value in options.items() if isinstance(value, Path) and name != "output"]
    if any(path.exists() and path.samefile(output) for path in [*paths, *others]):
        raise OutputError(f"{output} is an input of this command. Write the result to another file.")
