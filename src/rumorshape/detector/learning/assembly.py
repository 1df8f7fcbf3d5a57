"""Pack fitted parts and a history into a detector."""

from collections.abc import Mapping
from typing import Any

from rumorshape.detector.file import layout
from rumorshape.detector.file.archive import Archive
from rumorshape.detector.file.contents import Contents, history_digest
from rumorshape.detector.file.manifest import Manifest, PartEntry
from rumorshape.detector.interface import Detector
from rumorshape.detector.learning.part_data import PartKind
from rumorshape.detector.learning.parts import FittedPart
from rumorshape.detector.models.history import History
from rumorshape.features.pinned import PinnedFeatures


def assemble(parts: Mapping[PartKind, FittedPart], history: History | None, **fields: Any) -> Detector:
    """`fields` are those of the `Manifest` that do not follow from the parts or the history."""
    entries, members = [], {}
    for kind, fitted in parts.items():
        entry = PartEntry(
            hours=kind.hours,
            edges=kind.edges,
            families=kind.families,
            fewest_posts=fitted.part.scope.fewest_posts,
            farthest=fitted.part.scope.farthest,
            shape=fitted.shape,
            history=fitted.history,
            prior=fitted.prior,
        )
        entries.append(entry)
        members[entry.member] = layout.encode(fitted.part, layout.Part)
    stored_history = None if history is None else layout.encode(history, layout.History)
    families = sorted({family for kind in parts for family in kind.families})
    manifest = Manifest(
        families=dict(PinnedFeatures.latest(families).pins),
        accounts=0 if history is None else len(history.accounts),
        history_digest=None if stored_history is None else history_digest(stored_history),
        parts=tuple(entry for entry in entries if not entry.judges_stories),
        story_parts=tuple(entry for entry in entries if entry.judges_stories),
        **fields,
    )
    return Detector(Contents(Archive.pack(manifest, members), stored_history))
