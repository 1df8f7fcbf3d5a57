"""Blocks of bytes as UTF-8, cut at the ends of lines."""

import codecs
from collections.abc import Iterator
from itertools import chain

import numpy as np

from rumorshape.errors import InputError, LimitError
from rumorshape.readers import limits
from rumorshape.readers.files.stored import UnrecognisedError


def as_utf8(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The same text in UTF-8, without a byte order mark. chardet names the encoding, once ASCII ends."""
    for position, block in enumerate(blocks):
        if block.isascii() and (position or b"\0" not in block[:64]):
            yield block
            continue
        import chardet

        # A block may end inside a character, and long ASCII would drown the bytes that tell encodings apart.
        head = block + next(blocks, b"")
        start = max(0, int(np.argmax(np.frombuffer(block, np.uint8) > 127)) - 1024) // 4 * 4
        encoding = chardet.detect(head[start : start + 16_384])["encoding"]
        if encoding is None:
            error = InputError if position else UnrecognisedError
            raise error(f"{name} holds binary data, not text. Give a table or a platform's JSON export.")
        rest = chain([head], blocks)
        recoded = map(str.encode, codecs.iterdecode(rest, encoding, "replace"))
        yield from rest if encoding == "utf-8" else recoded
        return


def whole_lines(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The same bytes in pieces that end with a line feed, but for the last."""
    held: list[bytes | memoryview] = []
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if end:
            yield b"".join([*held, memoryview(block)[:end]])
            held.clear()
        held.append(block[end:])
        check_record(sum(map(len, held)), name)
    if last := b"".join(held):
        yield last


def check_record(size: int, name: str) -> None:
    if size > limits.RECORD_BYTES:
        raise LimitError(
            f"{name} has a record over the limit of {limits.RECORD_BYTES >> 20} MB. Save one post per line; "
            "jq -c '.[]' does that for a JSON array."
        )


def count_lines(data: bytes) -> int:
    """The number of line feeds. NumPy counts them ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
