"""How large an upload would be once unpacked, so that a server can refuse it before reading it."""

from contextlib import ExitStack

from rumorshape.errors import LimitError
from rumorshape.readers.archives import is_archive, members
from rumorshape.readers.files import File, OpenFile, Upload, find
from rumorshape.readers.tables.parquet import parquet_size
from rumorshape.readers.tables.parquet_footer import PARQUET
from rumorshape.readers.tables.sheets import OLD_EXCEL, is_workbook, is_xlsx, workbook_size


def unpacked_size(upload: Upload, limit: int) -> int:
    """About how many bytes an upload takes once unpacked. Counting stops as soon as it passes `limit`."""
    return _unpacked_size(find(upload)[0], limit)


def _unpacked_size(file: File, limit: int) -> int:
    with ExitStack() as stack:
        opened = OpenFile(file, stack)
        is_parquet, has_members = opened.head.startswith(PARQUET), is_archive(opened.head)
        size, held = 0, []
        for block in opened.blocks:
            size += len(block)
            if size > limit:
                return size
            if is_parquet or has_members:
                held.append(block)
        if is_parquet:
            return size + parquet_size(b"".join(held), file.name, limit - size)
        inside = members(opened, b"".join(held), stack) if has_members else []
        if opened.head.startswith(OLD_EXCEL) or (is_workbook(inside) and not is_xlsx(inside)):
            raise LimitError(
                f"{file.name} is a kind of workbook whose size shows only once it is unpacked. Save it as "
                ".xlsx or CSV."
            )
        for member in inside:
            size += _unpacked_size(member, limit - size)
            if size > limit:
                return size
        return size + (workbook_size(inside) if is_xlsx(inside) else 0)
