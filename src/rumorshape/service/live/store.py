"""`Store`: the cascades that are open, in flat arrays with a hash index."""

import numpy as np
import polars as pl

from rumorshape.cascades.fingerprints import new_table
from rumorshape.events import FOREVER
from rumorshape.kernels import Bytes, Flags, Ints
from rumorshape.service.live import records
from rumorshape.service.live.records import Records
from rumorshape.service.live.settings import NEVER

_SMALLEST = 4096
#: Room after a sweep, as a multiple of what is held. It makes sweeping cost a constant for each post.
_HEADROOM = 1.5
#: The share of the limit that shedding comes down to.
_AFTER_SHEDDING = 0.8


class _Shelf:
    """Records with room to grow, and an index on their `key`."""

    def __init__(self, held: Records, more: int = 0) -> None:
        self.count = len(held)
        self.slots = np.zeros(max(int(_HEADROOM * self.count) + 2 * more, _SMALLEST), held.dtype)
        self.slots[: self.count] = held
        self.keys = self.slots["key"]
        self.index = new_table(len(self.slots))
        records.fill(self.index, self.keys, self.count)

    @property
    def held(self) -> Records:
        return self.slots[: self.count]

    def fits(self, more: int) -> bool:
        return self.count + more <= len(self.slots)

    def find(self, keys: Ints) -> Ints:
        return records.find(self.index, self.keys, np.array(keys))


class Store:
    """`keep_roots` and `longest`, the last horizon, are microseconds."""

    def __init__(self, keep_roots: int, longest: int) -> None:
        self.keep_roots, self.longest = keep_roots, longest
        self.posts, self.cascades = _Shelf(np.zeros(0, records.POST)), _Shelf(np.zeros(0, records.CASCADE))
        self.firsts = np.full(3, FOREVER)
        #: The latest start of a cascade that was shed whole. One that began by then may be that one again.
        self.forgotten = NEVER
        self._text, self._text_length = np.zeros(0, np.uint8), 0

    def arrays(self) -> dict[str, Records]:
        return {
            "posts": self.posts.held,
            "cascades": self.cascades.held,
            "names": self._text[: self._text_length],
            "marks": np.append(self.firsts, self.forgotten),
        }

    def restore(self, arrays: dict[str, Records]) -> None:
        self.posts, self.cascades = _Shelf(arrays["posts"]), _Shelf(arrays["cascades"])
        self._text, self._text_length = arrays["names"], len(arrays["names"])
        self.firsts, self.forgotten = arrays["marks"][:-1].copy(), int(arrays["marks"][-1])

    def names(self, positions: Ints) -> pl.Series:
        distinct, which = np.unique(positions, return_inverse=True)
        text, some = self._text.data, self.cascades.slots[distinct]
        spans = zip(some["name_at"].tolist(), some["name_length"].tolist(), strict=True)
        names = [str(text[at : at + length], "utf-8") for at, length in spans]
        return pl.Series("cascade", names, pl.String).gather(which)

    def admit(self, arrivals: Records, names: pl.Series, watermark: int, began: int) -> tuple[Bytes, Ints]:
        """Take in those of `arrivals`, which are in order of turn, that are not past `watermark`.
        Return each one's fate, and the start of its cascade or `NEVER`."""
        posts, cascades = self.posts, self.cascades
        openers = records.open_cascades(
            arrivals, watermark, began, self.forgotten, cascades.slots, cascades.keys, cascades.index,
            cascades.count,
        )  # fmt: skip
        self._add_names(names.gather(openers))
        ready = arrivals[: np.searchsorted(arrivals["turn"], watermark, "right")]
        homes, fates = cascades.find(ready["cascade"]), np.empty(len(ready), np.uint8)
        posts.count = records.admit(
            ready, homes, self.keep_roots, self.longest, cascades.slots, posts.slots, posts.keys, posts.index,
            posts.count, self.firsts, fates,
        )  # fmt: skip
        return fates, np.where(fates == records.UNFOLLOWED, NEVER, cascades.slots["start"][homes])

    def make_room(self, more: int, watermark: int) -> None:
        """Every result up to `watermark` must be out, since this may sweep."""
        if not (self.posts.fits(more) and self.cascades.fits(more)):
            self.sweep(watermark, more)

    def sweep(self, watermark: int, more: int = 0) -> None:
        """Free the cascades that are finished, and the roots that nobody reshared in time."""
        cascades = self.cascades.held
        alone = (cascades["size"] <= 1) | ~cascades["rooted"]
        age = watermark - cascades["start"]
        closed = (age >= self.longest) | (alone & (age >= self.keep_roots))
        # While posts still name it, a closed cascade stays on record, or the next would pass for a root.
        remembered = cascades["stated"] & (watermark - cascades["latest"] < self.longest)
        cascades["name_length"][closed] = 0
        self._keep(~closed | remembered, ~closed[self.posts.held["cascade"]], more)

    def shed(self, limit: int, watermark: int, worth_a_result: int) -> int:
        """Come down below `limit` posts at the cost of the slowest cascades, and return how many.

        One that has `worth_a_result` posts keeps its root, so that its next results say it is incomplete.
        """
        cascades, posts = self.cascades.held, self.posts.held
        held = np.bincount(posts["cascade"], minlength=len(cascades))
        keeps_root = cascades["rooted"] & (cascades["size"] >= max(worth_a_result, 2)) & (held > 1)
        pace = cascades["size"] / np.maximum(np.abs(watermark - cascades["start"]), 1)
        order = np.argsort(pace, kind="stable")
        freed = np.cumsum((np.maximum(held, 1) - keeps_root)[order])
        excess = len(posts) + np.count_nonzero(held == 0) - _AFTER_SHEDDING * limit
        hit = np.zeros(len(cascades), np.bool_)
        hit[order[: np.searchsorted(freed, excess) + 1]] = True

        gone = hit & ~keeps_root
        self.forgotten = int(cascades["start"][gone].max(initial=self.forgotten))
        cascades["spoiled"][hit] = NEVER
        cascades["shed"][hit] = cascades["size"][hit] - 1
        home = posts["cascade"]
        self._keep(~gone, ~hit[home] | (keeps_root[home] & (posts["time"] == cascades["start"][home])), 0)
        return int(np.count_nonzero(hit & (held > 0)))

    def _keep(self, cascades_kept: Flags, posts_kept: Flags, more: int) -> None:
        # Each array is let go before the next is copied, which keeps the peak down.
        self.posts = _Shelf(self.posts.held[posts_kept], more)
        self.cascades = _Shelf(self.cascades.held[cascades_kept], more)
        posts, cascades = self.posts.held, self.cascades.held
        posts["cascade"] = (np.cumsum(cascades_kept, dtype=np.int32) - 1)[posts["cascade"]]
        records.thread(posts, cascades)
        packed = np.zeros(int(_HEADROOM * cascades["name_length"].sum()), np.uint8)
        self._text_length, self._text = records.pack_names(self._text, cascades, packed), packed

    def _add_names(self, names: pl.Series) -> None:
        """Complete the records that were just opened."""
        text = np.frombuffer(names.str.join("").cast(pl.Binary).item(), np.uint8)
        lengths = names.str.len_bytes().to_numpy().astype(np.int64)
        at, end = self._text_length, self._text_length + len(text)
        if end > len(self._text):
            self._text, old = np.zeros(int(_HEADROOM * end), np.uint8), self._text
            self._text[:at] = old[:at]
        self._text[at:end], self._text_length = text, end
        opened = self.cascades.slots[self.cascades.count : self.cascades.count + len(names)]
        opened["name_at"], opened["name_length"] = at + np.cumsum(lengths) - lengths, lengths
        self.cascades.count += len(names)
