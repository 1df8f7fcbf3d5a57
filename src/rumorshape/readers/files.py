"""Where bytes come from: files, folders, globs and pipes, decompressed as they are read."""

import glob
import io
import os
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from rumorshape.errors import InputError, LimitError, RumorshapeError
from rumorshape.progress import Advance
from rumorshape.readers import limits


class UnrecognisedError(InputError):
    """A file is no kind of input. It is refused if the user named it, and skipped if found in a folder."""


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    data: bytes = field(repr=False)


Location = str | os.PathLike[str] | Upload
Opener = Callable[[], AbstractContextManager[IO[bytes]]]

#: The first bytes of each kind of compressed file.
GZIP, ZSTD, BZIP2, XZ = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ"
_COMPRESSED = (GZIP, ZSTD, BZIP2, XZ)
_SIDE_FOLDERS = ("__MACOSX", "__pycache__")


@dataclass(slots=True)
class File:
    """Stored bytes with a name: on disk, in memory, in an archive or on standard input."""

    name: str
    open: Opener
    #: Bytes as stored, before any decompression. Zero for a pipe.
    size: int
    #: Set for a regular file on disk.
    path: str | None = None
    #: True if the user named this very file, and not a folder or an archive that holds it.
    named: bool = True
    #: How many archives it is inside.
    depth: int = 0
    #: The path, split into its folders and the file's own name.
    parts: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.parts = (self.path or self.name).replace(os.sep, "/").split("/")

    @property
    def stem(self) -> str:
        return self.parts[-1].partition(".")[0]

    def blocks(self, advance: Advance = lambda _amount: None) -> Generator[bytes]:
        """The content, decompressed. `advance` is called with the stored bytes that each block took."""
        with reporting(self.name), self.open() as stored:
            counter = _ByteCounter(stored)
            buffered = io.BufferedReader(counter)
            stream: IO[bytes] = buffered
            if buffered.peek(8).startswith(_COMPRESSED):
                from xopen import xopen

                stream = xopen(stream, "rb", threads=0)
            expanded = reported = 0
            while block := stream.read(limits.BLOCK_BYTES):
                expanded += len(block)
                # A zip's member arrives decompressed, so more bytes can be read than were stored.
                consumed = min(counter.count, self.size)
                check_expansion(self.name, consumed or counter.count, expanded)
                advance(consumed - reported)
                reported = consumed
                yield block

    def read(self) -> bytes:
        """The whole content of a small file."""
        if self.path and self.size < limits.BLOCK_BYTES:
            # A corpus has up to 100,000 such files, and setting up a stream would cost more than the read.
            with reporting(self.name), self.open() as stored:
                data = stored.read()
            if not data.startswith(_COMPRESSED):
                return data
        return gather(self.blocks(), self.name, limits.RECORD_BYTES, "Split it into smaller files.")

    def in_memory(self, head: bytes, rest: Iterator[bytes]) -> "File":
        """A copy made from the blocks of this file, which is already open. A pipe cannot be opened twice."""
        data = gather(chain([head], rest), self.name, limits.RECORD_BYTES, "Split it into smaller files.")
        return File(self.name, partial(io.BytesIO, data), len(data))


class _ByteCounter(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)  # type: ignore[attr-defined]
        self.count += count
        return count


class OpenFile:
    """A file's `blocks`, with the first of them as `head` to recognise it by. `stack` closes it."""

    def __init__(self, file: File, stack: ExitStack, advance: Advance = lambda _amount: None) -> None:
        blocks = stack.enter_context(closing(file.blocks(advance)))
        self.file = file
        self.head = next(blocks, b"")
        self.blocks = chain([self.head], blocks)

    def seekable(self, caller_reads: tuple[bytes, ...] = ()) -> str | bytes:
        """A path or the bytes, for the formats that cannot be read from start to end.

        `caller_reads` lists the compressions that the caller can undo itself.
        """
        if self.file.path:
            with reporting(self.file.name), self.file.open() as stored:
                magic = stored.read(8)
                if magic.startswith(caller_reads) or not magic.startswith(_COMPRESSED):
                    return self.file.path
        return gather(
            self.blocks, self.file.name, limits.HELD_BYTES, "Save it as a plain file and name that."
        )


@contextmanager
def reporting(name: str) -> Iterator[None]:
    """Turn any failure to read or decompress a file into an `InputError`."""
    try:
        yield
    except (RumorshapeError, MemoryError):
        raise
    # Each decompressor and parser has exceptions of its own, with no common base.
    except (Exception, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name} cannot be read: {error.strerror}. Check the path.") from None
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{name} is damaged or cut short ({cause}). Copy or export it again.") from None


def scaled(advance: Advance, factor: float) -> Advance:
    return lambda amount: advance(amount * factor)


def gather(blocks: Iterator[bytes], name: str, limit: int, advice: str) -> bytes:
    """The blocks joined into one piece, which is refused with `advice` if it passes `limit` bytes."""
    whole = io.BytesIO()
    for block in blocks:
        if whole.tell() + len(block) > limit:
            raise LimitError(f"{name} is over the limit of {limit >> 20:,} MB for one piece. {advice}")
        whole.write(block)
    return whole.getvalue()


def check_expansion(name: str, stored: int, expanded: int) -> None:
    if expanded > max(limits.EXPANSION_FLOOR, limits.EXPANSION * stored):
        raise LimitError(
            f"{name} expands past the limit of {limits.EXPANSION} times its size, which no real export does. "
            "If you trust it, decompress it first."
        )


def find(location: Location) -> list[File]:
    """The files of a path, a folder, a glob, ``-`` or an upload, in a fixed order."""
    if isinstance(location, Upload):
        return [File(location.name, partial(io.BytesIO, location.data), len(location.data))]
    name = os.fspath(location)
    if name == "-":
        return [File("standard input", lambda: nullcontext(sys.stdin.buffer), 0)]
    with reporting(name):
        path = Path(name).expanduser()
        if path.is_dir():
            return list(_walk(str(path), str(path.resolve()), ()))
        if path.is_file():
            return [File(name, partial(io.FileIO, path), path.stat().st_size, str(path.absolute()))]
        if path.exists():  # a named pipe or a device
            return [File(name, partial(io.FileIO, path), 0)]
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"{name} does not exist. Check the path.")
    # A pattern can match both a folder and the files in it.
    by_path = {file.path: replace(file, named=False) for match in matches for file in find(match)}
    return list(by_path.values())


def _walk(name: str, folder: str, above: tuple[str, ...]) -> Iterator[File]:
    """The files under `folder`. A symbolic link back to one of the folders `above` is not followed."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if is_side_file(entry.name):
            continue
        if entry.is_dir():
            target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if target not in (*above, folder):
                yield from _walk(f"{name}/{entry.name}", target, (*above, folder))
        elif entry.is_file():
            opener = partial(io.FileIO, entry.path)
            yield File(f"{name}/{entry.name}", opener, entry.stat().st_size, entry.path, named=False)


def is_side_file(name: str) -> bool:
    """Whether this is one of the files that operating systems, editors and Excel leave beside real ones."""
    return (name.startswith((".", "~$")) and name != ".") or name in _SIDE_FOLDERS
