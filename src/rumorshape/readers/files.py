"""Where bytes come from: files, folders, globs, pipes and archives, decompressed as they are read."""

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
    """A file is no kind of input at all. Named by the user it is refused; found in a folder, passed over."""


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    data: bytes = field(repr=False)


Location = str | os.PathLike[str] | Upload

_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ")
_SIDE_FOLDERS = ("__MACOSX", "__pycache__")


@dataclass(slots=True)
class File:
    """Stored bytes with a name: on disk, in memory, in an archive or on standard input."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    #: As stored, so compressed inside a zip. Zero for a pipe.
    size: int
    #: Set for a regular file on disk.
    path: str | None = None
    #: True if the user named this very file, and not a folder or an archive that holds it.
    named: bool = True
    #: How many archives it is inside.
    depth: int = 0
    #: The name's folders and last part.
    parts: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.parts = (self.path or self.name).replace(os.sep, "/").split("/")

    @property
    def stem(self) -> str:
        return self.parts[-1].partition(".")[0]

    def blocks(self, advance: Advance = lambda _amount: None) -> Generator[bytes]:
        """The content, decompressed. `advance` hears of each stored byte that is read."""
        with reporting(self.name), self.open() as stored:
            meter = _Meter(stored)
            buffered = io.BufferedReader(meter)
            stream: IO[bytes] = buffered
            if buffered.peek(8).startswith(_COMPRESSED):
                from xopen import xopen

                stream = xopen(stream, "rb", threads=0)
            expanded = reported = 0
            while block := stream.read(limits.BLOCK_BYTES):
                expanded += len(block)
                _check_expansion(self.name, min(meter.count, self.size or meter.count), expanded)
                advance(min(meter.count, self.size) - reported)
                reported = min(meter.count, self.size)
                yield block

    def read(self) -> bytes:
        """The whole content of a small file."""
        if self.path and self.size < limits.BLOCK_BYTES:
            # A benchmark has up to 100,000 such files, and setting up a stream would cost more than the read.
            with reporting(self.name), self.open() as stored:
                data = stored.read()
            if not data.startswith(_COMPRESSED):
                return data
        return gather(self.blocks(), self.name, limits.RECORD_BYTES, "Split it into smaller files.")

    def holding(self, head: bytes, rest: Iterator[bytes]) -> "File":
        """This file for another reading, once it has been opened: a pipe cannot be opened twice."""
        data = gather(chain([head], rest), self.name, limits.RECORD_BYTES, "Split it into smaller files.")
        return File(self.name, partial(io.BytesIO, data), len(data))


class _Meter(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)  # type: ignore[attr-defined]
        self.count += count
        return count


class Content:
    """An opened file, whose first block is at hand to recognise it by. `stack` closes it."""

    def __init__(self, file: File, stack: ExitStack, advance: Advance = lambda _amount: None) -> None:
        blocks = stack.enter_context(closing(file.blocks(advance)))
        self.file = file
        self.head = next(blocks, b"")
        self.blocks = chain([self.head], blocks)

    def seekable(self, readable: tuple[bytes, ...] = ()) -> str | bytes:
        """A path or the bytes, for the formats that cannot be read from start to end.

        `readable` holds the first bytes of the compressions that the caller can undo itself.
        """
        if self.file.path:
            with reporting(self.file.name), self.file.open() as stored:
                magic = stored.read(8)
                if magic.startswith(readable) or not magic.startswith(_COMPRESSED):
                    return self.file.path
        return gather(
            self.blocks, self.file.name, limits.HELD_BYTES, "Save it as a plain file and name that."
        )


@contextmanager
def reporting(name: str) -> Iterator[None]:
    """Turn a failure to get at a file's content into our own error."""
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
    whole = io.BytesIO()
    for block in blocks:
        if whole.tell() + len(block) > limit:
            raise LimitError(f"{name} is over the limit of {limit >> 20:,} MB for one piece. {advice}")
        whole.write(block)
    return whole.getvalue()


def _check_expansion(name: str, stored: int, expanded: int) -> None:
    if expanded > max(limits.EXPANSION_FLOOR, limits.EXPANSION * stored):
        raise LimitError(
            f"{name} expands past the limit of {limits.EXPANSION} times its size, which no real export does. "
            "If you trust it, decompress it first."
        )


def find(location: Location) -> list[File]:
    """The files that a path, a folder, a glob, ``-`` or an upload stands for, in a fixed order."""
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
        if path.exists():
            return [File(name, partial(io.FileIO, path), 0)]
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"{name} does not exist. Check the path.")
    return list({file.path: replace(file, named=False) for match in matches for file in find(match)}.values())


def _walk(name: str, folder: str, above: tuple[str, ...]) -> Iterator[File]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if _is_side_file(entry.name):
            continue
        if entry.is_dir():
            target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if target not in (*above, folder):
                yield from _walk(f"{name}/{entry.name}", target, (*above, folder))
        elif entry.is_file():
            opener = partial(io.FileIO, entry.path)
            yield File(f"{name}/{entry.name}", opener, entry.stat().st_size, entry.path, named=False)


def _is_side_file(name: str) -> bool:
    """What operating systems, editors and Excel leave beside real files."""
    return (name.startswith((".", "~$")) and name != ".") or name in _SIDE_FOLDERS


def is_archive(head: bytes) -> bool:
    is_tar = head[257:262] == b"ustar" and b"\0" in head[:257]
    return is_tar or head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def members(content: Content, source: str | bytes, stack: ExitStack) -> list[File]:
    """The files in a zip or tar, in stored order, which is the only fast one for a compressed tar."""
    import tarfile
    import zipfile

    archive = content.file
    if archive.depth >= limits.ARCHIVE_DEPTH:
        raise LimitError(
            f"{archive.name} is past the limit of {limits.ARCHIVE_DEPTH} nested archives. Unpack it."
        )
    listed: list[tuple[str, Any, int]] = []
    expanded = 0
    with reporting(archive.name):
        stream = io.BufferedReader(io.FileIO(source)) if isinstance(source, str) else io.BytesIO(source)
        stack.enter_context(stream)
        if content.head.startswith(b"PK"):
            zipped = stack.enter_context(zipfile.ZipFile(stream))
            for info in zipped.infolist():
                expanded += info.file_size
                if info.flag_bits & 1:
                    raise InputError(f"{archive.name} is locked with a password. Unpack it first.")
                if not info.is_dir():
                    listed.append((info.filename, partial(zipped.open, info), info.compress_size))
            _check_expansion(archive.name, archive.size or len(source), expanded)
        else:
            tarred = stack.enter_context(tarfile.TarFile.open(fileobj=stream))
            for member in tarred:
                expanded += member.size
                _check_expansion(archive.name, archive.size or len(source), expanded)
                if member.isfile():
                    listed.append((member.name, partial(tarred.extractfile, member), member.size))
    return [
        File(f"{archive.name}/{name}", opener, size, named=False, depth=archive.depth + 1)
        for name, opener, size in listed
        if not any(map(_is_side_file, name.split("/")))
    ]
