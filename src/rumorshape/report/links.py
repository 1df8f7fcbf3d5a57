"""Where a root post can be opened. An address is only ever built from an id that has a platform's form."""

import polars as pl

from rumorshape.cascades import Cascades

# These benchmarks name each cascade by its root's id on X, though their readers claim no platform.
_X_BENCHMARKS = {"twitter15", "pheme"}

_X = r"\A([1-9][0-9]{0,18})\z"
_REDDIT = r"\At3_([0-9a-z]{1,13})\z"
_DID = r"did:(?:plc:[a-z2-7]{24}|web:[a-z0-9-]+(?:\.[a-z0-9-]+)+)"
_BLUESKY = rf"\Aat://({_DID})/app\.bsky\.feed\.post/([0-9A-Za-z][0-9A-Za-z._~-]{{0,511}})\z"


def root_links(cascades: Cascades) -> pl.Series:
    """Row for row, the root post's address, or null."""
    unclaimed = {source.format for source in cascades.sources if source.platform is None}
    # A bare number may be anyone's, so it counts as X's only where no input could have meant otherwise.
    on_x = (pl.col("platform") == "x") | (pl.col("platform").is_null() & (set() < unclaimed <= _X_BENCHMARKS))

    def address(form: str, template: str) -> pl.Expr:
        return pl.when(pl.col("cascade").str.contains(form)).then(
            pl.col("cascade").str.replace(form, template)
        )

    return cascades.info.select(
        link=pl.coalesce(
            pl.when(on_x).then(address(_X, "https://x.com/i/web/status/${1}")),
            address(_REDDIT, "https://www.reddit.com/comments/${1}"),
            address(_BLUESKY, "https://bsky.app/profile/${1}/post/${2}"),
        )
    ).to_series()
