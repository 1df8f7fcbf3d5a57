"""Whether a cascade is one that a detector can judge, and if not, why."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import REPLY
from rumorshape.kernels import Bytes, Flags, Floats, Ints, kernel

_ANYWAY = "--extrapolate scores it anyway."

#: What each status means. Where several apply, a cascade gets the first.
STATUSES = {
    "ok": "The cascade is within the detector's scope.",
    "root missing": f"The root post is not in the input, so no delay is known. Add its row; {_ANYWAY}",
    "start not observed": "Collection began after the root was posted, so early reshares may be missing. "
    "If they are all there, give --since a time before the root.",
    "incomplete": f"The source says that many of its posts were not collected. Collect the rest; {_ANYWAY}",
    "too young": "It was observed, within --horizon, for less than the detector's shortest horizon. "
    "Score it later, or give --as-of if collection went on longer.",
    "clock broken": "Over a tenth of its posts are dated before the root. Check the time zones; "
    "--early-posts shift counts from the earliest post.",
    "too small": f"It has far fewer posts than the training cascades had at this age. {_ANYWAY}",
    "clock too coarse": "Its times are rounded more coarsely than in the detector's training data. "
    f"Export them to the second; {_ANYWAY}",
    "replies only": "It is a conversation without reshares, and the detector learned from reshares. "
    f"Train on your own threads; {_ANYWAY}",
    "unlike the training data": "No training cascade spread like this one. "
    f"Train on labelled cascades from this source; {_ANYWAY}",
}
STATUS = pl.Enum(list(STATUSES))
CODE = {status: code for code, status in enumerate(STATUSES)}
OK = CODE["ok"]

_FEWEST_POSTS = 5
# How much smaller than the first percentile of the training cascades one may be.
_SMALLER = 0.5
# The steps to which clocks round, in seconds. The last is for posts that all share one time.
_TICKS = (1, 60, 600, 3600, 86400, 10**9)
# A kind of cascade is familiar if it makes up this share of the training data.
_FAMILIAR = 0.2


@dataclass(frozen=True)
class Traits:
    """What decides the scope of each cascade, cut at its horizon."""

    posts: Ints
    #: The coarsest of `_TICKS` of which every delay is a multiple.
    tick: Ints
    replies_only: Flags
    #: The status that the collection alone gives it, whatever the detector.
    defect: Bytes

    @classmethod
    def of(cls, cascades: Cascades, hours: float | Floats, too_young: Flags) -> "Traits":
        starts, ends, info = cascades.offsets[:-1], cascades.ends(hours), cascades.info
        posts = ends - starts
        defect = _first_that_applies(
            {
                "root missing": info["root_missing"].to_numpy(),
                "start not observed": info["start_missed"].to_numpy(),
                "incomplete": info["incomplete"].to_numpy(),
                "too young": too_young,
                "clock broken": info["early_posts"].to_numpy() * 10 > posts,
            }
        )
        return cls(posts, *_scan(starts, ends, cascades.delay, cascades.kind), defect)

    def __getitem__(self, rows: Flags | Ints) -> "Traits":
        return Traits(self.posts[rows], self.tick[rows], self.replies_only[rows], self.defect[rows])


@dataclass(frozen=True)
class Scope:
    """The cascades that one part of a detector learned from."""

    fewest_posts: int
    coarsest_tick: int
    knows_replies: bool
    #: The largest distance to the nearest training cascade.
    farthest: float

    @classmethod
    def fit(cls, traits: Traits, held_out_distance: Floats) -> "Scope":
        fewest = max(int(np.quantile(traits.posts, 0.01) * _SMALLER), _FEWEST_POSTS)
        usual = traits[traits.posts >= min(fewest, traits.posts.max())]
        return cls(
            fewest_posts=fewest,
            coarsest_tick=int(np.quantile(usual.tick, 1 - _FAMILIAR, method="lower")),
            knows_replies=bool(usual.replies_only.mean() >= _FAMILIAR),
            farthest=float(np.quantile(held_out_distance, 0.99, method="higher")),
        )

    def statuses(self, traits: Traits) -> Bytes:
        """Every status but ``unlike the training data``, which needs features."""
        unfamiliar = _first_that_applies(
            {
                "too small": traits.posts < self.fewest_posts,
                "clock too coarse": traits.tick > self.coarsest_tick,
                "replies only": traits.replies_only & (not self.knows_replies),
            }
        )
        return np.where(traits.defect == OK, unfamiliar, traits.defect)


def _first_that_applies(conditions: dict[str, Flags]) -> Bytes:
    codes = np.full(len(next(iter(conditions.values()))), OK, np.uint8)
    for status, applies in reversed(conditions.items()):
        codes[applies] = CODE[status]
    return codes


@kernel
def _scan(starts: Ints, ends: Ints, delay: Floats, kind: Bytes) -> tuple[Ints, Flags]:
    tick, replies_only = np.empty(len(starts), np.int64), np.empty(len(starts), np.bool_)
    for cascade in range(len(starts)):
        step, replies = len(_TICKS) - 1, 0
        for post in range(starts[cascade] + 1, ends[cascade]):
            replies += kind[post] == REPLY
            while step > 0 and int(delay[post] + 0.5) % _TICKS[step]:
                step -= 1
        tick[cascade] = _TICKS[step]
        replies_only[cascade] = 0 < replies == ends[cascade] - starts[cascade] - 1
    return tick, replies_only
