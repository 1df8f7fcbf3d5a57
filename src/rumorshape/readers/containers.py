"""What a file holds, told from its first bytes and never from its name."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from rumorshape.progress import Advance
from rumorshape.readers.files import File, UnrecognisedError, as_utf8, is_archive, members, opened, scaled
from rumorshape.readers.jsonlines import from_json, is_json, record_lines
from rumorshape.readers.tables import Table, from_parquet
from rumorshape.readers.tables.delimited import from_delimited
from rumorshape.readers.tables.sheets import OLD_EXCEL, from_workbook, is_workbook

#: The tar module decompresses gzip, bzip2 and xz as it goes, so such a tar on disk need not be held.
_TAR_READS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


@dataclass(frozen=True)
class Text:
    """A file of text, in UTF-8."""

    name: str
    head: bytes
    rest: Iterator[bytes]

    def table(self, stated: Collection[str] = ()) -> Table:
        if is_json(self.head):
            return from_json(record_lines(self.head, self.rest, self.name), self.name)
        return from_delimited(self.head, self.rest, self.name, stated)


def unpack(
    file: File, stack: ExitStack, stated: Collection[str] = (), advance: Advance = lambda _amount: None
) -> list[Table | Text | list[File]]:
    """A file's tables, its text, or the files archived in it. They stay readable until `stack` closes."""
    content = stack.enter_context(opened(file, advance))
    if content.head.startswith(b"PAR1"):
        return [from_parquet(content.seekable(), file.name, scaled(advance, file.size))]
    if content.head.startswith(OLD_EXCEL):
        return [*from_workbook(content.seekable(), file.name, [], stated)]
    if is_archive(content.head):
        source = content.seekable(readable=() if content.head.startswith(b"PK") else _TAR_READS)
        inside = members(content, source, stack)
        return [*from_workbook(source, file.name, inside, stated)] if is_workbook(inside) else [inside]
    blocks = as_utf8(content.blocks, file.name)
    head = next(blocks, b"")
    if not head.strip():
        raise UnrecognisedError(f"{file.name} is empty. Check that the export finished.")
    if b"\r" in head and b"\n" not in head:
        # Excel for Mac once ended its lines so.
        head, blocks = head.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in blocks)
    return [Text(file.name, head, blocks)]
