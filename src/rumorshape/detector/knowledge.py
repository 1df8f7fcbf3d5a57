"""A detector's stored models, each decoded and checked when it is first needed."""

from functools import cached_property, lru_cache

import numpy as np

from rumorshape.detector.archive import Archive
from rumorshape.detector.history import History
from rumorshape.detector.part import Head, Part
from rumorshape.detector.shape import families
from rumorshape.detector.verdicts import reweighting
from rumorshape.features.sets import FAMILIES
from rumorshape.kernels import Floats


class Knowledge:
    def __init__(self, archive: Archive) -> None:
        self.archive, self.manifest = archive, archive.manifest
        self.labels = tuple(self.manifest.labels)
        self.suspect = self.labels.index(self.manifest.suspect)
        counts = np.array(list(self.manifest.labels.values()), np.float64)
        self.prior = counts / counts.sum()
        self._parts: dict[int, Part] = {}
        self.thresholds = lru_cache(maxsize=256)(self._thresholds)

    def families(self, number: int) -> tuple[str, ...]:
        return families(self.manifest.method, self.manifest.parts[number].edges == "flat")

    def columns(self, number: int) -> list[str]:
        return [column for family in self.families(number) for column in FAMILIES[family].columns]

    def part(self, number: int) -> Part:
        """The part at this position in the manifest."""
        if number not in self._parts:
            with self.archive.decoding():
                part = self.archive.member(self.manifest.parts[number].member, Part)
                part.check(len(self.columns(number)), len(self.labels))
            self._parts[number] = part
        return self._parts[number]

    def head(self, code: int) -> Head:
        """`code` is twice the number of a part, plus one for its head with history."""
        return self.part(code // 2).head(with_history=code % 2 == 1)

    @cached_property
    def history(self) -> History:
        with self.archive.decoding():
            history = self.archive.member("history", History)
            history.check(len(self.labels))
        return history

    def _thresholds(self, head: int, pooled: bool, precision: float, base_rate: float) -> Floats:
        record = self.head(head).record(pooled)
        thresholds = record.thresholds(precision, reweighting(self.prior, self.suspect, base_rate))
        return np.where([label in self.manifest.withheld for label in self.labels], np.inf, thresholds)
