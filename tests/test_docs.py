"""The commands and code in the README and docs/ work as they are written.

The `sh` and `python` blocks of a page run in order, in a folder that holds a copy of examples/. A block with
`<!-- not run: REASON -->` on the line above it is only checked for its syntax, commands and options.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
import typer

from rumorshape.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^(?: *<!-- not run: (.+) -->\n+)?( *)```(\w*)\n((?s:.*?))^\2```$", re.MULTILINE)
LANGUAGES = {"sh": "sh", "bash": "sh", "shell": "sh", "python": "python", "py": "python"}
# The tests are already in the environment that `uv run` would enter.
UV_RUN = 'uv() { test "$1" = run && shift && "$@"; }\n'


class Block(NamedTuple):
    place: str
    language: str
    code: str
    runs: bool


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for found in FENCED.finditer(text):
        reason, _, language, code = found.groups()
        if language in LANGUAGES:
            line = text.count("\n", 0, found.start(4))
            yield Block(f"{page.name}:{line}", LANGUAGES[language], textwrap.dedent(code), reason is None)


def unknown_words(script):
    """The commands and long options of rumorshape that `script` uses and that do not exist."""
    for call in re.findall(r"(?:^|[|;&] *|run )rumorshape ([^|;&\n]*)", script.replace("\\\n", " "), re.M):
        command, words = typer.main.get_command(app), shlex.split(call, comments=True)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            name = words.pop(0)
            if name not in command.commands and not name.isupper():
                yield name
            if (command := command.commands.get(name)) is None:
                words = []
        for word in words:
            known = {"--help", *(name for each in command.params for name in each.opts + each.secondary_opts)}
            if word.startswith("--") and word.partition("=")[0] not in known:
                yield word


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_a_page_s_blocks(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "docs"}
    for block in blocks(page):
        if block.language == "python":
            code = compile(block.code, block.place, "exec")
            if block.runs:
                exec(code, names)
            continue
        assert not list(unknown_words(block.code)), block.place
        if block.runs:
            command = ["bash", "-ec", UV_RUN + block.code]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
            assert done.returncode == 0, f"{block.place}\n{done.stderr.decode()}"


def test_the_checks_find_blocks_and_mistakes(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```sh\ntrue\n```\n```text\nx\n```\n- a\n  <!-- not run: why -->\n  ```python\n  y\n  ```\n"
    )
    assert list(blocks(page)) == [("page.md:1", "sh", "true\n", True), ("page.md:9", "python", "y\n", False)]
    script = "cat x | rumorshape score - --horizon 4h --fast  # --slow\nuv run rumorshape rank x"
    assert list(unknown_words(script)) == ["--fast", "rank"]
