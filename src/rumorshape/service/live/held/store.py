"""`Store`: the cascades that are open, in flat arrays with a hash index."""

import numpy as np
import polars as pl

from rumorshape.cascades.fingerprints import new_table
from rumorshape.events import FOREVER
from rumorshape.kernels import Flags, Ints
from rumorshape.service.live.held import arrays
from rumorshape.service.live.held.arrays import StructArray
from rumorshape.service.live.held.details import Details
from rumorshape.service.live.settings import NEVER

_SMALLEST = 4096
#: Room after a sweep, as a multiple of what is held. It makes sweeping cost a constant for each post.
_HEADROOM = 1.5
#: The share of the limit that shedding comes down to.
_AFTER_SHEDDING = 0.8


class _IndexedArray:
    """An array with room to grow, and an index on its `key`."""

    def __init__(self, held: StructArray, more: int = 0) -> None:
        self.count = len(held)
        self.slots = np.zeros(max(int(_HEADROOM * self.count) + 2 * more, _SMALLEST), held.dtype)
        self.slots[: self.count] = held
        self.keys = self.slots["key"]
        self.index = new_table(len(self.slots))
        arrays.fill(self.index, self.keys, self.count)

    @property
    def held(self) -> StructArray:
        return self.slots[: self.count]

    def fits(self, more: int) -> bool:
        return self.count + more <= len(self.slots)

    def find(self, keys: Ints) -> Ints:
        return arrays.find(self.index, self.keys, np.array(keys))


class Store:
    """`horizons` are microseconds."""

    def __init__(self, horizons: Ints) -> None:
        self._horizons = horizons
        self.posts, self.cascades = (
            _IndexedArray(np.zeros(0, arrays.POST)),
            _IndexedArray(np.zeros(0, arrays.CASCADE)),
        )
        self.firsts = np.full(3, FOREVER)
        #: The latest start of a cascade that was shed whole. One that began by then may be that one again.
        self.forgotten = NEVER
        #: Some roots were let go before their time, so a cascade without one may have begun in the stream.
        self.dropped_roots = False
        self.details = Details()
        self._text, self._text_length = np.zeros(0, np.uint8), 0

    def snapshot(self) -> dict[str, StructArray]:
        return {
            "posts": self.posts.held,
            "cascades": self.cascades.held,
            "names": self._text[: self._text_length],
            "marks": np.append(self.firsts, [self.forgotten, self.dropped_roots]),
        }

    def restore(self, snapshot: dict[str, StructArray]) -> None:
        self.posts = _IndexedArray(snapshot["posts"].view(arrays.POST))
        self.cascades = _IndexedArray(snapshot["cascades"].view(arrays.CASCADE))
        self._text, self._text_length = snapshot["names"], len(snapshot["names"])
        *firsts, self.forgotten, dropped_roots = snapshot["marks"].tolist()
        self.firsts, self.dropped_roots = np.array(firsts), bool(dropped_roots)

    def names(self, positions: Ints) -> pl.Series:
        distinct, which = np.unique(positions, return_inverse=True)
        text, some = self._text.data, self.cascades.slots[distinct]
        spans = zip(some["name_at"].tolist(), some["name_length"].tolist(), strict=True)
        names = [str(text[at : at + length], "utf-8") for at, length in spans]
        return pl.Series("cascade", names, pl.String).gather(which)

    def admit(self, arrivals: StructArray, names: pl.Series, watermark: int, began: int) -> pl.DataFrame:
        """Take in those of `arrivals`, which are in order of turn, that are not past `watermark`.

        Return each one's `fate`, whether it made a `surge`, and its cascade's `home`, `key` and `start`.
        """
        posts, cascades = self.posts, self.cascades
        openers = arrays.open_cascades(
            arrivals, watermark, self.forgotten, cascades.slots, cascades.keys, cascades.index, cascades.count
        )
        self._add_names(names.gather(openers))
        ready = arrivals[: np.searchsorted(arrivals["turn"], watermark, "right")]
        homes = cascades.find(ready["cascade"])
        fates, surges = np.empty(len(ready), np.uint8), np.zeros(len(ready), np.bool_)
        posts.count = arrays.admit(
            ready, homes, self._horizons, began, cascades.slots, posts.slots, posts.keys, posts.index,
            posts.count, self.firsts, fates, surges,
        )  # fmt: skip
        keys, starts = cascades.keys[homes], cascades.slots["start"][homes]
        return pl.DataFrame({"fate": fates, "surge": surges, "home": homes, "key": keys, "start": starts})

    def make_room(self, more: int, watermark: int) -> None:
        """Every result up to `watermark` must be out, since this may sweep."""
        if not (self.posts.fits(more) and self.cascades.fits(more)):
            self.sweep(watermark, more)

    def sweep(self, watermark: int, more: int = 0, keep_roots: int = FOREVER) -> None:
        """Free the cascades that are past the last horizon, and those of one post older than `keep_roots`."""
        cascades, longest = self.cascades.held, self._horizons[-1]
        age = watermark - cascades["start"]
        cascades["closed"] |= age >= longest
        closed = cascades["closed"]
        dropped = ~closed & (cascades["post_count"] <= 1) & (age >= keep_roots)
        self.dropped_roots |= bool((dropped & cascades["rooted"]).any())
        still_named = watermark - cascades["latest"] < longest
        cascades["name_length"][closed] = 0
        self._keep(~dropped & (~closed | still_named), ~(closed | dropped)[self.posts.held["cascade"]], more)

    def shed(self, limit: int, watermark: int, worth_a_result: int) -> int:
        """Come down below `limit` posts at the cost of the slowest cascades, and return how many.

        One that has `worth_a_result` posts keeps its root, so that its next results say it is incomplete.
        """
        cascades, posts = self.cascades.held, self.posts.held
        held = np.bincount(posts["cascade"], minlength=len(cascades))
        keeps_root = cascades["rooted"] & (cascades["post_count"] >= max(worth_a_result, 2)) & (held > 1)
        pace = cascades["post_count"] / np.maximum(np.abs(watermark - cascades["start"]), 1)
        order = np.argsort(pace, kind="stable")
        freed = np.cumsum((np.maximum(held, 1) - keeps_root)[order])
        excess = len(posts) + np.count_nonzero(held == 0) - _AFTER_SHEDDING * limit
        hit = np.zeros(len(cascades), np.bool_)
        hit[order[: np.searchsorted(freed, excess) + 1]] = True

        gone = hit & ~keeps_root
        self.forgotten = int(cascades["start"][gone].max(initial=self.forgotten))
        self.dropped_roots |= bool((gone & cascades["rooted"]).any())
        cascades["incomplete_after"][hit] = NEVER
        cascades["shed"][hit] = cascades["post_count"][hit] - 1
        home = posts["cascade"]
        self._keep(~gone, ~hit[home] | (keeps_root[home] & (posts["time"] == cascades["start"][home])), 0)
        return int(np.count_nonzero(hit & (held > 0)))

    def _keep(self, cascades_kept: Flags, posts_kept: Flags, more: int) -> None:
        # Each array is let go before the next is copied, which keeps the peak down.
        self.posts = _IndexedArray(self.posts.held[posts_kept], more)
        self.cascades = _IndexedArray(self.cascades.held[cascades_kept], more)
        posts, cascades = self.posts.held, self.cascades.held
        posts["cascade"] = (np.cumsum(cascades_kept, dtype=np.int32) - 1)[posts["cascade"]]
        arrays.relink(posts, cascades)
        self.details.keep(cascades["key"][~cascades["closed"]])
        packed = np.zeros(int(_HEADROOM * cascades["name_length"].sum()), np.uint8)
        self._text_length, self._text = arrays.pack_names(self._text, cascades, packed), packed

    def _add_names(self, names: pl.Series) -> None:
        """Name the cascades that were just opened."""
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
