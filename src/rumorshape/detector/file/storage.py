"""A detector on disk: one file that is safe to share, and its spreader history beside it."""

from contextlib import ExitStack
from pathlib import Path

from rumorshape import write
from rumorshape.detector.file.archive import MOST_BYTES, Archive
from rumorshape.detector.file.contents import Contents, history_digest
from rumorshape.progress import notes

# Version 1 kept the history in the detector's own file, as this member.
_HISTORY_MEMBER = "history"


def load(path: Path) -> Contents:
    """A history that is missing or wrong is a warning, since a detector is meant to be shared without it."""
    archive = Archive.open(path)
    if _HISTORY_MEMBER in archive.members:
        with archive.decoding():
            return Contents(archive, archive.unpack(_HISTORY_MEMBER))
    if archive.manifest.history_digest is None:
        return Contents(archive, None)
    history_path = write.history_path(path)
    try:
        with history_path.open("rb") as file:
            history = file.read(min(history_path.stat().st_size, MOST_BYTES))
    except OSError as error:
        cause = f"cannot be opened ({error.strerror})"
    else:
        if history_digest(history) == archive.manifest.history_digest:
            return Contents(archive, history)
        cause = "is damaged or belongs to another detector"
    notes.warning(f"The spreader history {history_path} {cause}, so the detector scores on shape alone.")
    return Contents(archive, None)


def save(contents: Contents, path: Path) -> None:
    """Neither file is replaced until both are written."""
    archive, history = contents.archive, contents.stored_history
    if history is not None and _HISTORY_MEMBER in archive.members:
        archive = archive.repacked({_HISTORY_MEMBER: None}, history_digest=history_digest(history))
    if not archive.manifest.accounts and (stale := write.history_path(path)).exists():
        notes.warning(
            f"This detector has no history. Delete {stale}, which is personal data, if nothing needs it."
        )
    with ExitStack() as files:
        files.enter_context(write.atomic(path)).write_bytes(archive.data)
        if history is not None:
            files.enter_context(write.atomic(write.history_path(path), private=True)).write_bytes(history)
