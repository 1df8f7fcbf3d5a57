"""Finding rows by an id, some words or a pasted link."""

import re
from urllib.parse import parse_qs, unquote

import polars as pl

from rumorshape.cascades.addresses import canonical

_SEARCHED = ("cascade", "story", "author", "text", "link", "shared_link")
_MOST_WORDS = 12
#: A post's own key in its address on X, Bluesky or Reddit. The rest of the address varies with the sharer.
_KEY = re.compile(r"(?:/(?:status|statuses|post|comments)|redd\.it)/([\w.~-]+)")


def matches(query: str, renamed: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """Conditions on an edition's cascades: that `query` names one, and that it merely matches one."""
    query, cascade = query.strip(), pl.col("cascade")
    is_address = re.fullmatch(r"(https?://\S+|[\w-]+(\.[\w-]+)+/\S*)", query, re.IGNORECASE)
    if not is_address:
        named = cascade.is_in([query, *renamed.filter(old=query)["new"]]) | (pl.col("story") == query)
        return named, pl.all_horizontal(True, *map(_holds, query.split()[:_MOST_WORDS]))

    if own := parse_qs(query.partition("?")[2].partition("#")[0]).get("row"):  # the address of a desk's page
        return cascade.is_in(own) | pl.col("story").is_in(own), pl.lit(False)
    address = canonical(pl.Series([query if "://" in query else f"https://{query}"]))[0] or query
    named = (cascade == query) | pl.col("link").is_in([query, address])
    if key := _KEY.search(unquote(address)):
        named |= cascade.is_in([key[1], f"t3_{key[1]}"]) | cascade.str.ends_with(f"/{key[1]}")
    return named, (pl.col("shared_link") == address) | _holds(query)


def _holds(word: str) -> pl.Expr:
    pattern = f"(?i){pl.escape_regex(word.removeprefix('@')[:300])}"
    return pl.any_horizontal(pl.col(_SEARCHED).str.contains(pattern))
