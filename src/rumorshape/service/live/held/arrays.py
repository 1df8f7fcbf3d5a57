"""The arrays in which open cascades are held, and the kernels that work on them.

Each rule is stated in event time and applied post by post. Sweeping only frees what the rules already
ignore, so until memory is full no result depends on when it happens.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rumorshape.cascades.columns import REPOST
from rumorshape.cascades.fingerprints import slot_of
from rumorshape.cascades.rules import may_be_root
from rumorshape.events import FOREVER
from rumorshape.kernels import Bytes, Flags, Indices, Ints, kernel
from rumorshape.service.live.settings import HOUR, NEVER

StructArray = NDArray[Any]


def _struct(fields: list[tuple[str, str]]) -> np.dtype[Any]:
    """Its fields are attributes, in plain Python as they are under Numba."""
    return np.dtype((np.record, fields))


POST = _struct(
    [
        ("key", "<i8"),  # what the index files it under
        ("post", "<i8"),
        ("parent", "<i8"),
        ("user", "<i8"),
        ("time", "<i8"),
        ("cascade", "<i4"),
        ("previous", "<i4"),  # the post that its cascade took in before, or -1
        ("kind", "u1"),
    ]
)
CASCADE = _struct(
    [
        ("key", "<i8"),
        ("start", "<i8"),  # of the root or, while there is none, of the first post
        ("latest", "<i8"),  # the turn of the last post that named it, held or not
        ("incomplete_after", "<i8"),  # results later than this lack posts
        ("observed_from", "<i8"),  # if later than `start`, the beginning was missed
        ("until", "<i8"),  # the end of observation, if its rows state one
        ("name_at", "<i8"),
        ("name_length", "<i4"),
        ("post_count", "<i4"),
        ("shed", "<i4"),  # how many of those were given up for want of memory
        ("baseline", "<i4"),  # its size at its last horizon or surge
        ("last", "<i4"),  # the position of its last post, or -1
        ("edges", "u1"),
        ("rooted", "?"),  # its root has come
        ("stated", "?"),  # its rows name it in a cascade column
        ("closed", "?"),  # its posts and name are gone; it is kept so that later posts do not begin it anew
    ]
)
#: A linked post on its way in. Posts join their cascades in order of `turn`, which is the post's time or, if
#: it is late, the watermark when it came. `has_cascade_id` marks a post whose id is its cascade's id: that
#: is the root, even if an earlier post seemed to be.
ARRIVAL = _struct(
    [
        *((name, "<i8") for name in ("cascade", "post", "parent", "user", "time", "turn", "since", "until")),
        *((name, "u1") for name in ("kind", "edges")),
        *((name, "?") for name in ("stated", "has_cascade_id", "embedded", "late", "incomplete")),
    ]
)

#: Codes in `edges`, in the order in which they prevail.
OBSERVED, FLAT, UNSTATED = range(3)
#: What becomes of an arrival.
WAITING, HELD, REPEATED, LATE, UNFOLLOWED = range(5)
#: Positions in `firsts`: when the stream first showed each thing that decides a table's edges.
ANY_REPOST, REPOST_OF_REPOST, SECOND_LEVEL = range(3)

#: A cascade surges when it has this many times its `baseline`, and at least so many posts. In the first hour
#: every cascade grows many times over, so it takes more.
SURGE_GROWTH, SURGE_POSTS, SURGE_POSTS_IN_FIRST_HOUR = 4, 100, 1000


@kernel
def fill(index: Indices, keys: Ints, count: int) -> None:
    for position in range(count):
        index[slot_of(index, keys, keys[position])] = position


@kernel
def find(index: Indices, keys: Ints, wanted: Ints) -> Ints:
    """The position of each wanted key, or -1."""
    found = np.empty(len(wanted), np.int64)
    for at in range(len(wanted)):
        found[at] = index[slot_of(index, keys, wanted[at])]
    return found


@kernel
def open_cascades(
    arrivals: StructArray, watermark: int, forgotten: int, cascades: StructArray, keys: Ints, index: Indices,
    count: int,
) -> Ints:  # fmt: skip
    """Give a place to each cascade that begins among `arrivals`, and return the arrivals that began one.

    A root opens its cascade first, and before its turn, so that posts dated before it find their place.
    """
    openers = np.empty(len(arrivals), np.int64)
    opened = 0
    for roots in (True, False):
        for at in range(len(arrivals)):
            new = arrivals[at]
            opens = (new.post == new.cascade and not new.stated) if roots else new.turn <= watermark
            slot = slot_of(index, keys, new.cascade) if opens else 0
            if opens and index[slot] < 0:
                index[slot] = count + opened
                cascade = cascades[count + opened]
                cascade.key, cascade.start, cascade.latest = new.cascade, new.time, new.turn
                cascade.incomplete_after = NEVER if new.time <= forgotten else FOREVER
                cascade.observed_from, cascade.until, cascade.edges = new.since, NEVER, UNSTATED
                cascade.post_count, cascade.shed, cascade.baseline, cascade.last = 0, 0, 0, -1
                cascade.rooted, cascade.stated, cascade.closed = roots, new.stated, False
                openers[opened] = at
                opened += 1
    return openers[:opened]


@kernel
def admit(
    arrivals: StructArray, homes: Ints, horizons: Ints, began: int, cascades: StructArray, posts: StructArray,
    keys: Ints, index: Indices, count: int, firsts: Ints, fates: Bytes, surges: Flags,
) -> int:  # fmt: skip
    """Add `arrivals`, in order of turn, to the cascades at `homes`. Return the new count of posts.

    `began` is when the stream did. `fates` and `surges` are filled in for each arrival.
    """
    for at in range(len(arrivals)):
        new, home = arrivals[at], homes[at]
        cascade = cascades[home]
        for horizon in horizons:
            if cascade.latest <= cascade.start + horizon < new.turn and _seen_from_root(cascade):
                cascade.baseline = cascade.post_count
        cascade.latest = max(cascade.latest, new.turn)
        if cascade.closed or new.turn - cascade.start > horizons[-1]:
            # This tells if the watch is resumed with a detector that has a longer horizon.
            cascade.incomplete_after = min(cascade.incomplete_after, new.turn - 1)
            fates[at] = LATE if new.late and new.time - cascade.start <= horizons[-1] else UNFOLLOWED
            continue

        key, earlier = _filed(new.post, home, new.cascade, posts, keys, index)
        if earlier >= 0:
            # Repair chooses among the earliest statements of a post, so each different one is kept.
            first = posts[earlier]
            key = _mixed(_mixed(_mixed(_mixed(key, new.parent), new.user), new.time), int(new.kind))
            same = (new.parent, new.user, new.kind, new.time) == (
                first.parent, first.user, first.kind, first.time,
            )  # fmt: skip
            if same or new.late or new.time > first.time or index[slot_of(index, keys, key)] >= 0:
                fates[at] = REPEATED
                continue

        parentless = new.parent == new.post or may_be_root(new.parent != 0, new.kind)
        is_top = new.post == new.cascade and (cascade.post_count == 0 or not new.stated)
        if (new.has_cascade_id and earlier < 0) or (not cascade.rooted and (parentless or is_top)):
            cascade.rooted, cascade.start = True, new.time
        if new.embedded and new.time == cascade.start < began:
            cascade.observed_from = began
        if new.incomplete:
            cascade.incomplete_after = NEVER
        elif new.late:
            cascade.incomplete_after = min(cascade.incomplete_after, new.turn)
        cascade.edges = min(cascade.edges, new.edges)
        cascade.until = max(cascade.until, new.until)

        post = posts[count]
        post.key, post.post, post.parent, post.user, post.kind = key, new.post, new.parent, new.user, new.kind
        # A late post takes the time of its turn, which keeps it out of the results that were due before.
        post.time = new.time if new.time == cascade.start else new.turn
        post.cascade, post.previous, cascade.last = home, cascade.last, count
        index[slot_of(index, keys, key)] = count
        cascade.post_count += earlier < 0
        count += 1
        followed = _seen_from_root(cascade)
        fates[at] = REPEATED if earlier >= 0 else LATE if new.late else HELD if followed else UNFOLLOWED

        fewest = SURGE_POSTS if new.turn - cascade.start > HOUR else SURGE_POSTS_IN_FIRST_HOUR
        if cascade.post_count >= max(SURGE_GROWTH * cascade.baseline, fewest) and not (
            new.late or new.embedded
        ):
            surges[at], cascade.baseline = True, cascade.post_count

        if new.kind == REPOST:
            firsts[ANY_REPOST] = min(firsts[ANY_REPOST], new.turn)
        if firsts[REPOST_OF_REPOST] == FOREVER and new.parent != 0 and new.parent != new.post:
            above = _filed(new.parent, home, new.cascade, posts, keys, index)[1]
            if above >= 0 and posts[above].parent != 0 and posts[above].parent != new.parent:
                firsts[SECOND_LEVEL] = min(firsts[SECOND_LEVEL], new.turn)
                if new.kind == REPOST and posts[above].kind == REPOST:
                    firsts[REPOST_OF_REPOST] = new.turn
    return count


@kernel
def _seen_from_root(cascade: Any) -> bool:
    return bool(cascade.rooted and cascade.start >= cascade.observed_from)


@kernel
def _filed(
    post: int, home: int, cascade: int, posts: StructArray, keys: Ints, index: Indices
) -> tuple[int, int]:
    """A post's key, and its position or -1. A table's ids need only be unique within a cascade, so one
    that another cascade has taken is filed together with its cascade's."""
    scoped = _mixed(post, cascade)
    found = int(index[slot_of(index, keys, scoped)])
    if found >= 0:
        return scoped, found
    found = index[slot_of(index, keys, post)]
    return (post, found) if found < 0 or posts[found].cascade == home else (scoped, -1)


@kernel
def _mixed(key: int, other: int) -> int:
    return (key ^ (key >> 29)) * 0x2545F4914F6CDD1D + other


@kernel
def relink(posts: StructArray, cascades: StructArray) -> None:
    """Link each cascade's posts afresh, after both have moved."""
    for position in range(len(cascades)):
        cascades[position].last = -1
    for position in range(len(posts)):
        cascade = cascades[posts[position].cascade]
        posts[position].previous, cascade.last = cascade.last, position


@kernel
def members(posts: StructArray, lasts: Ints, ends: Ints) -> Ints:
    """The positions of the posts that each of `lasts` leads back through, up to its time in `ends`."""
    found = []
    for at in range(len(lasts)):
        position = lasts[at]
        while position >= 0:
            if posts[position].time <= ends[at]:
                found.append(position)
            position = posts[position].previous
    return np.array(found[::-1], np.int64)


@kernel
def observed_until(cascade_until: int, until: int, stated_until: int) -> int:
    """For a cascade whose rows say how long it was observed, `stated_until` replaces `until`."""
    return until if cascade_until == NEVER else min(cascade_until, stated_until)


@kernel
def due(
    cascades: StructArray, horizons: Ints, fewest: Ints, after: int, until: int, stated_until: int,
    rootless_too: bool,
) -> tuple[Ints, Ints]:  # fmt: skip
    """The cascades that may be large enough, and the horizons that they reach in ``(after, until]``."""
    positions, reached = [], []
    smallest = fewest.min()
    for position in range(len(cascades)):
        cascade = cascades[position]
        if cascade.post_count < smallest or cascade.last < 0 or cascade.start < cascade.observed_from:
            continue
        end = observed_until(cascade.until, until, stated_until)
        for horizon in range(len(horizons) if cascade.rooted or rootless_too else 0):
            if cascade.post_count >= fewest[horizon] and after < cascade.start + horizons[horizon] <= end:
                positions.append(position)
                reached.append(horizon)
    return np.array(positions, np.int64), np.array(reached, np.int64)


@kernel
def pack_names(text: Bytes, cascades: StructArray, packed: Bytes) -> int:
    """Copy the names end to end into `packed`, and return their length."""
    at = 0
    for position in range(len(cascades)):
        cascade = cascades[position]
        for byte in range(cascade.name_length):
            packed[at + byte] = text[cascade.name_at + byte]
        cascade.name_at = at
        at += cascade.name_length
    return at
