"""Charts in a page that needs no network and runs no script but its own."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from typing import Any

import altair as alt
import vl_convert
from markupsafe import Markup

#: For `vegaEmbed`. `ast` interprets Vega's expressions, so that the page's policy can forbid `eval`.
OPTIONS = {"actions": False, "renderer": "svg", "ast": True}

_VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])


@cache
def library() -> str:
    """Vega, Vega-Lite and `vegaEmbed`, for one ``<script>`` element."""
    return vl_convert.javascript_bundle(vl_version=_VEGA_LITE)  # type: ignore[call-arg]


def policy(*scripts: str) -> str:
    """A Content-Security-Policy that allows these inline scripts, inline styles, and no request."""
    hashes = " ".join(f"'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'" for code in scripts)
    return (
        f"default-src 'none'; script-src {hashes or repr('none')}; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def svg(chart: Any) -> Markup:
    """`chart` as an ``<svg>`` element, for a page with no script at all. Its text is escaped."""
    return Markup(vl_convert.vegalite_to_svg(chart.to_dict(), vl_version=_VEGA_LITE))
