"""A request's bytes to cascades. They are only ever an `Upload`, so they cannot name a path or a URL."""

import io
import re
from contextlib import ExitStack

import msgspec
import polars as pl
import polars.selectors as cs

from rumorshape.cascades import Cascades, Observation
from rumorshape.cascades.assemble import assemble
from rumorshape.cascades.loading import no_posts
from rumorshape.errors import InputError, LimitError
from rumorshape.readers import Intake, ReadOptions, Upload, batches
from rumorshape.readers.files import File, find, is_archive, members, opened, reporting
from rumorshape.readers.limits import MEGABYTE
from rumorshape.service.web.admission import Limits

_ELSEWHERE = "Use `rumorshape score`, or start the service with a larger --max-body."


class _Wrapped(msgspec.Struct, forbid_unknown_fields=True):
    events: msgspec.Raw
    stories: msgspec.Raw = msgspec.Raw()


def unwrapped(upload: Upload) -> tuple[Upload, Upload | None]:
    """The events and stories of ``{"events": [...], "stories": [...]}``. Any other body is the events."""
    if not re.match(rb'\s*\{\s*"(events|stories)"\s*:\s*\[', upload.data):
        return upload, None
    try:
        body = msgspec.json.decode(upload.data, type=_Wrapped)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f'{upload.name} is not {{"events": [...], "stories": [...]}}: {error}.') from None
    return Upload(upload.name, bytes(body.events)), Upload(
        "stories", bytes(body.stories)
    ) if body.stories else None


def read_cascades(
    upload: Upload, reading: ReadOptions, observation: Observation, limits: Limits, jobs: int | None
) -> Cascades:
    """As `rumorshape.readers`, within `limits`."""
    _check_expansion(find(upload)[0], limits.expanded_bytes, limits)
    intake, held, posts = Intake(), [], 0
    for batch in batches([upload], intake, reading):
        held.append(batch)
        posts += batch.height
        if posts > limits.posts:
            raise _too_many_posts(upload.name, limits)
    if not held:
        raise no_posts(intake)
    return assemble(pl.concat(held), intake.sources, intake.ledger, observation, jobs)


def _check_expansion(file: File, left: int, limits: Limits) -> int:
    """Take what `file` expands to from `left`. The reader's own limits are for files that a user chose."""

    def spend(size: int) -> None:
        nonlocal left
        left -= size
        if left < 0:
            raise LimitError(
                f"{file.name} expands past the limit of {limits.expanded_bytes / MEGABYTE:g} MB. {_ELSEWHERE}"
            )

    with ExitStack() as stack:
        content = stack.enter_context(opened(file))
        is_parquet, whole = content.head.startswith(b"PAR1"), io.BytesIO()
        for block in content.blocks:
            spend(len(block))
            if is_parquet or is_archive(content.head):
                whole.write(block)
        if is_parquet:
            spend(_parquet_text_bytes(whole.getvalue(), file.name, limits))
        elif is_archive(content.head):
            for member in members(content, whole.getvalue(), stack):
                left = _check_expansion(member, left, limits)
    return left


def _parquet_text_bytes(data: bytes, name: str, limits: Limits) -> int:
    """Parquet stores a repeated value once, so a few bytes can stand for any number of rows."""
    with reporting(name):
        table = pl.scan_parquet(io.BytesIO(data))
        if table.select(pl.len()).collect().item() > limits.posts:
            raise _too_many_posts(name, limits)
        text = (cs.string() | cs.binary() | cs.categorical()).cast(pl.Binary).bin.size()
        sizes = table.select(text.cast(pl.Int64).sum()).collect(engine="streaming")
    return sum(column.item() for column in sizes)


def _too_many_posts(name: str, limits: Limits) -> LimitError:
    return LimitError(f"{name} is over the limit of {limits.posts:,} posts. {_ELSEWHERE}")
