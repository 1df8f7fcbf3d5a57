"""Finding rows by an id, some words or a pasted link."""

import re
from urllib.parse import parse_qs, unquote

import polars as pl

from rumorshape.cascades.addresses import canonical

_SEARCHED = ("cascade", "story", "author", "text", "link", "shared_link")
_MOST_WORDS, _LONGEST_WORD = 12, 300
_ADDRESS = re.compile(r"https?://\S+|[\w-]+(\.[\w-]+)+/\S*", re.IGNORECASE)
#: A post's own key in its address on X, Bluesky or Reddit. The rest of the address varies with the sharer.
_POST_KEY = re.compile(r"(?:/(?:status|statuses|post|comments)|redd\.it)/([\w.~-]+)")


def matches(query: str, renamed: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """Two conditions on the scored cascades: that `query` names one exactly, and that it matches loosely."""
    query = query.strip()
    if _ADDRESS.fullmatch(query):
        return _matches_address(query)
    exact = pl.col("cascade").is_in([query, *renamed.filter(old=query)["new"]]) | (pl.col("story") == query)
    return exact, pl.all_horizontal(True, *map(_holds, query.split()[:_MOST_WORDS]))


def _matches_address(query: str) -> tuple[pl.Expr, pl.Expr]:
    cascade = pl.col("cascade")
    parameters = parse_qs(query.partition("?")[2].partition("#")[0])
    if items := parameters.get("row"):  # the address of one of the desk's own pages
        return cascade.is_in(items) | pl.col("story").is_in(items), pl.lit(False)
    address = canonical(pl.Series([query if "://" in query else f"https://{query}"]))[0] or query
    exact = (cascade == query) | pl.col("link").is_in([query, address])
    if found := _POST_KEY.search(unquote(address)):
        key = found[1]
        exact |= cascade.is_in([key, f"t3_{key}"]) | cascade.str.ends_with(f"/{key}")
    return exact, (pl.col("shared_link") == address) | _holds(query)


def _holds(word: str) -> pl.Expr:
    pattern = f"(?i){pl.escape_regex(word.removeprefix('@')[:_LONGEST_WORD])}"
    return pl.any_horizontal(pl.col(_SEARCHED).str.contains(pattern))
