"""What a file holds, told from its first bytes and never from its name."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from rumorshape.errors import LimitError
from rumorshape.progress import Advance
from rumorshape.readers.files import (
    Content,
    File,
    UnrecognisedError,
    Upload,
    find,
    is_archive,
    members,
    scaled,
)
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import from_json, is_json, record_lines
from rumorshape.readers.tables import Table
from rumorshape.readers.tables.delimited import from_delimited
from rumorshape.readers.tables.parquet import from_parquet, parquet_size
from rumorshape.readers.tables.sheets import OLD_EXCEL, from_workbook, is_workbook, workbook_size
from rumorshape.readers.text import as_utf8

#: The tar module decompresses gzip, bzip2 and xz as it goes, so such a tar on disk need not be held.
_TAR_READS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


@dataclass(frozen=True)
class Text:
    """A file of text, in UTF-8."""

    name: str
    head: bytes
    rest: Iterator[bytes]
    encoding: str
    #: The encoding is chardet's word, and not the user's.
    guessed: bool

    def table(self, stated: Collection[str] = ()) -> Table:
        if is_json(self.head):
            return from_json(record_lines(self.head, self.rest, self.name), self.name)
        return from_delimited(self.head, self.rest, self.name, stated, self.encoding, guessed=self.guessed)


def unpack(
    file: File, stack: ExitStack, options: ReadOptions | None = None, advance: Advance = lambda _amount: None
) -> list[Table | Text | list[File]]:
    """A file's tables, its text, or the files archived in it. They stay readable until `stack` closes."""
    options = options or ReadOptions()
    stated = options.stated_names
    content = Content(file, stack, advance)
    if content.head.startswith(b"PAR1"):
        return [from_parquet(content.seekable(), file.name, scaled(advance, file.size))]
    if content.head.startswith(OLD_EXCEL):
        return [*from_workbook(content.seekable(), file.name, [], stated)]
    if is_archive(content.head):
        source = content.seekable(readable=() if content.head.startswith(b"PK") else _TAR_READS)
        inside = members(content, source, stack)
        return [*from_workbook(source, file.name, inside, stated)] if is_workbook(inside) else [inside]
    # JSON is UTF-8 by definition.
    given = options.encoding or ("utf-8" if is_json(content.head) else None)
    encoding, blocks = as_utf8(content.blocks, file.name, given)
    head = next(blocks, b"")
    if not head.strip():
        raise UnrecognisedError(f"{file.name} is empty. Check that the export finished.")
    if b"\r" in head and b"\n" not in head:
        # Excel for Mac once ended its lines so.
        head, blocks = head.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in blocks)
    return [Text(file.name, head, blocks, encoding, guessed=given is None)]


def unpacked_size(upload: Upload, limit: int) -> int:
    """About how many bytes an upload takes once it is unpacked. Counting stops past `limit`, within it."""
    return _unpacked_size(find(upload)[0], limit)


def _unpacked_size(file: File, limit: int) -> int:
    with ExitStack() as stack:
        content = Content(file, stack)
        is_parquet, size, held = content.head.startswith(b"PAR1"), 0, []
        for block in content.blocks:
            size += len(block)
            if size > limit:
                return size
            if is_parquet or is_archive(content.head):
                held.append(block)
        if is_parquet:
            return size + parquet_size(b"".join(held), file.name, limit - size)
        inside = members(content, b"".join(held), stack) if held else []
        is_xlsx = any(member.name.endswith("/xl/workbook.xml") for member in inside)
        if content.head.startswith(OLD_EXCEL) or (is_workbook(inside) and not is_xlsx):
            raise LimitError(
                f"{file.name} is a kind of workbook whose size shows only once it is unpacked. Save it as "
                ".xlsx or CSV."
            )
        for member in inside:
            if size <= limit:
                size += _unpacked_size(member, limit - size)
        return size + (workbook_size(inside) if is_xlsx and size <= limit else 0)
