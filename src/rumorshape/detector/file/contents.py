"""A detector's stored models, each decoded and checked when it is first needed.

A part's number is its position in `Manifest.all_parts`. Each part has two head numbers, one for scoring on
shape alone and one for scoring with history, so that a queue can note in one integer what scored each row.
"""

import hashlib
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from rumorshape.detector.file import layout
from rumorshape.detector.file.archive import Archive
from rumorshape.detector.models.history import History
from rumorshape.detector.models.part import Head, Part
from rumorshape.detector.models.verdicts import reweighting
from rumorshape.features.pinned import PinnedFeatures
from rumorshape.forecasting import Forecaster
from rumorshape.kernels import Ints

#: The member of the archive that holds a detector's own forecaster.
FORECASTER_MEMBER = "forecaster"
_HEADS_PER_PART = 2

_Numbers = TypeVar("_Numbers", int, Ints)


def head_number(part: int, *, with_history: bool) -> int:
    return _HEADS_PER_PART * part + with_history


def part_of_head(head: _Numbers) -> _Numbers:
    """The number of the part that a head belongs to. It also takes an array of head numbers."""
    return head // _HEADS_PER_PART


class Contents:
    """An open detector file. `stored_history` is the bytes of its history, or None if that is not at hand."""

    def __init__(self, archive: Archive, stored_history: bytes | None) -> None:
        self.archive = archive
        self.manifest = archive.manifest
        self.stored_history = stored_history
        self.labels = tuple(self.manifest.labels)
        #: The suspect label's position in `labels`.
        self.suspect = self.labels.index(self.manifest.suspect)
        shares = np.array(self.manifest.prior or list(self.manifest.labels.values()), np.float64)
        self.prior = shares / shares.sum()

        entries = self.manifest.all_parts
        #: ``[part, label]``
        self.priors = np.array([entry.prior or self.prior for entry in entries])
        #: By part number.
        self.features = [
            PinnedFeatures({family: self.manifest.families[family] for family in entry.families})
            for entry in entries
        ]
        #: By head number.
        self.beats_prior = np.zeros(_HEADS_PER_PART * len(entries), np.bool_)
        #: The numbers of the heads that can score. Those with history need the history at hand.
        self.usable_heads: list[int] = []
        for part, entry in enumerate(entries):
            for with_history, figures in (False, entry.shape), (True, entry.history):
                if figures is not None:
                    head = head_number(part, with_history=with_history)
                    self.beats_prior[head] = figures.beats_prior
                    if stored_history or not with_history:
                        self.usable_heads.append(head)

        self._parts: dict[int, Part] = {}
        self.threshold = lru_cache(maxsize=256)(self._threshold)

    def part(self, number: int) -> Part:
        if number not in self._parts:
            with self.archive.decoding():
                stored = self.archive.unpack(self.manifest.all_parts[number].member)
                part = layout.decode(stored, layout.Part, Part)
                part.check(len(self.features[number].measures), len(self.labels))
            self._parts[number] = part
        return self._parts[number]

    def head(self, number: int) -> Head:
        part = part_of_head(number)
        return self.part(part).head(with_history=number == head_number(part, with_history=True))

    @cached_property
    def history(self) -> History | None:
        if self.stored_history is None:
            return None
        with self.archive.decoding():
            history = layout.decode(self.stored_history, layout.History, History)
            history.check(len(self.labels))
        return history

    @cached_property
    def forecaster(self) -> Forecaster:
        if not self.manifest.own_forecaster:
            return Forecaster.bundled()
        with self.archive.decoding():
            return Forecaster.from_bytes(self.archive.unpack(FORECASTER_MEMBER))

    def with_forecaster(self, forecaster: Forecaster) -> "Contents":
        archive = self.archive.repacked({FORECASTER_MEMBER: forecaster.to_bytes()}, own_forecaster=True)
        return Contents(archive, self.stored_history)

    def _threshold(self, head: int, pooled: bool, precision: float, base_rate: float | None) -> float:
        """The suspect label's probability from which this head gives a verdict; infinity if it never does."""
        held_out = self.head(head).held_out(pooled)
        if held_out is None or self.manifest.suspect in self.manifest.withheld:
            return np.inf
        ratios = reweighting(self.priors[part_of_head(head)], self.suspect, base_rate)
        return held_out.threshold(self.suspect, precision, ratios)


def history_digest(stored_history: bytes) -> str:
    return hashlib.sha256(stored_history).hexdigest()
