"""One module for each format, which only maps its records to events. A line below registers it."""

from rumorshape.readers.formats import (
    bluesky_thread,
    ced,
    fourcat,
    jetstream,
    mastodon,
    pheme,
    reddit,
    twarc_csv,
    twitter15,
    x_v1,
    x_v2,
)

RECORDS = (jetstream.FORMAT, bluesky_thread.FORMAT, x_v1.FORMAT, x_v2.FORMAT, mastodon.FORMAT, reddit.FORMAT)
LAYOUTS = (twarc_csv.FORMAT, fourcat.FORMAT)
BENCHMARKS = (twitter15.FORMAT, ced.FORMAT, pheme.FORMAT)
