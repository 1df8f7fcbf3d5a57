"""The files inside a zip or tar archive, read without unpacking it to disk."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, cast

from rumorshape.errors import InputError, LimitError
from rumorshape.readers import limits
from rumorshape.readers.files import (
    BZIP2,
    GZIP,
    XZ,
    File,
    Opener,
    OpenFile,
    check_expansion,
    is_side_file,
    reporting,
)

#: A zip begins with its first file, or with its end record if it is empty.
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MARK, _TAR_MARK_AT = b"ustar", 257

#: A member's name, how to open it, its size as stored, and its size once unpacked.
_Member = tuple[str, Opener, int, int]


def is_archive(head: bytes) -> bool:
    # Text could have the mark there by chance, but not the zeros that pad a tar's header.
    is_tar = head.startswith(_TAR_MARK, _TAR_MARK_AT) and b"\0" in head[:_TAR_MARK_AT]
    return is_tar or head.startswith(_ZIP)


def open_archive(opened: OpenFile) -> str | bytes:
    """The archive's path or bytes. The tar module decompresses by itself, so a .tar.gz stays on disk."""
    return opened.seekable(caller_reads=() if opened.head.startswith(_ZIP) else (GZIP, BZIP2, XZ))


def members(opened: OpenFile, stored: str | bytes, stack: ExitStack) -> list[File]:
    """The files in an archive, in stored order, which is the only fast order for a compressed tar."""
    archive = opened.file
    if archive.depth >= limits.ARCHIVE_DEPTH:
        raise LimitError(
            f"{archive.name} is past the limit of {limits.ARCHIVE_DEPTH} nested archives. Unpack it."
        )
    files, expanded = [], 0
    with reporting(archive.name):
        stream = io.BufferedReader(io.FileIO(stored)) if isinstance(stored, str) else io.BytesIO(stored)
        stack.enter_context(stream)
        is_zip = opened.head.startswith(_ZIP)
        listed = _zip_members(stream, archive.name, stack) if is_zip else _tar_members(stream, stack)
        for name, opener, size, unpacked_size in listed:
            expanded += unpacked_size
            check_expansion(archive.name, archive.size or len(stored), expanded)
            if not any(map(is_side_file, name.split("/"))) and not name.endswith("/"):
                files.append(
                    File(f"{archive.name}/{name}", opener, size, named=False, depth=archive.depth + 1)
                )
    return files


def _zip_members(stream: IO[bytes], name: str, stack: ExitStack) -> Iterator[_Member]:
    import zipfile

    zipped = stack.enter_context(zipfile.ZipFile(stream))
    for info in zipped.infolist():
        if info.flag_bits & 1:  # the bit for encryption
            raise InputError(f"{name} is locked with a password. Unpack it first.")
        yield info.filename, partial(zipped.open, info), info.compress_size, info.file_size


def _tar_members(stream: IO[bytes], stack: ExitStack) -> Iterator[_Member]:
    import tarfile

    tarred = stack.enter_context(tarfile.TarFile.open(fileobj=stream))
    for member in tarred:
        # As in a zip, a name that ends in a slash is no file to read.
        name = member.name if member.isfile() else member.name + "/"
        yield name, cast(Opener, partial(tarred.extractfile, member)), member.size, member.size
