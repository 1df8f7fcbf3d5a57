"""Blocks of bytes as UTF-8, cut at the ends of lines."""

import codecs
from collections.abc import Iterator
from itertools import chain

import numpy as np

from rumorshape.errors import InputError, LimitError
from rumorshape.read import limits
from rumorshape.read.intake import UnrecognisedError


def as_utf8(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """The same text in UTF-8, without a byte order mark. Finding any other encoding is left to chardet."""
    validate = codecs.getincrementaldecoder("utf-8")().decode
    for position, block in enumerate(blocks):
        try:
            if not block.isascii() or position == 0:
                validate(block)
            if position == 0 and b"\0" in block[:64]:
                raise UnicodeError
        except UnicodeError:
            yield from _transcode(block, blocks, name, first=position == 0)
            return
        yield block if position else block.removeprefix(codecs.BOM_UTF8)
        if block[-1:].isascii():
            validate = codecs.getincrementaldecoder("utf-8")().decode


def _transcode(head: bytes, rest: Iterator[bytes], name: str, *, first: bool) -> Iterator[bytes]:
    import chardet

    # The telling bytes may lie far into the block, past what chardet samples.
    start = max(0, int(np.argmax(np.frombuffer(head, np.uint8) > 127)) - 1024) // 4 * 4
    encoding = chardet.detect(head[start : start + 65_536])["encoding"]
    if encoding is None:
        error = UnrecognisedError if first else InputError
        raise error(f"{name} holds binary data, not text. Give a table or a platform's JSON export.")
    for text in codecs.iterdecode(chain([head], rest), encoding, errors="replace"):
        yield text.removeprefix("\ufeff").encode()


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
