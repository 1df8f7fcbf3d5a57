"""A detector's stored models, each decoded and checked when it is first needed."""

import hashlib
from functools import cached_property, lru_cache

import numpy as np

from rumorshape.detector.file import layout
from rumorshape.detector.file.archive import Archive
from rumorshape.detector.models.history import History
from rumorshape.detector.models.part import Head, Part
from rumorshape.detector.models.verdicts import reweighting
from rumorshape.features.pinned import PinnedFeatures
from rumorshape.forecasting import Forecaster


class Contents:
    """`stored_history` is the content of the history's file, or None if there is none to be had."""

    def __init__(self, archive: Archive, stored_history: bytes | None) -> None:
        self.archive, self.manifest, self.stored_history = archive, archive.manifest, stored_history
        self.labels = tuple(self.manifest.labels)
        self.suspect = self.labels.index(self.manifest.suspect)
        shares = np.array(self.manifest.prior or list(self.manifest.labels.values()), np.float64)
        self.prior = shares / shares.sum()
        #: These two go by the number of the part.
        self.priors = np.array([entry.prior or self.prior for entry in self.manifest.all_parts])
        self.features = [
            PinnedFeatures({family: self.manifest.families[family] for family in entry.families})
            for entry in self.manifest.all_parts
        ]
        figures = [it for entry in self.manifest.all_parts for it in (entry.shape, entry.history)]
        #: By the code of the head.
        self.beats_prior = np.array([it is not None and it.beats_prior for it in figures])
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

    def head(self, code: int) -> Head:
        """`code` is twice the number of a part, plus one for its head with history."""
        return self.part(code // 2).head(with_history=code % 2 == 1)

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
            return Forecaster.from_bytes(self.archive.unpack("forecaster"))

    def _threshold(self, head: int, pooled: bool, precision: float, base_rate: float | None) -> float:
        """The suspect label's probability from which this head gives its verdict."""
        held_out = self.head(head).held_out(pooled)
        if held_out is None or self.manifest.suspect in self.manifest.withheld:
            return np.inf
        return held_out.threshold(
            self.suspect, precision, reweighting(self.priors[head // 2], self.suspect, base_rate)
        )


def history_digest(stored: bytes) -> str:
    return hashlib.sha256(stored).hexdigest()
