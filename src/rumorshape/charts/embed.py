"""Charts in a page that needs no network and runs no script but its own."""

import sys
from base64 import b64encode
from hashlib import sha256
from importlib import resources
from typing import Any

from markupsafe import Markup

from rumorshape.errors import LimitError, OptionError


def policy(*scripts: str) -> str:
    """A Content-Security-Policy that allows these inline scripts, inline styles, and no request.

    >>> policy().split("; ")[:2]
    ["default-src 'none'", "script-src 'none'"]
    """
    hashes = " ".join(f"'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'" for code in scripts)
    allowed = hashes or "'none'"
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def theme() -> Markup:
    """CSS with the pages' colours as variables, light and dark. Charts in the page follow it.

    >>> "prefers-color-scheme: dark" in theme()
    True
    """
    return Markup(resources.files(__package__).joinpath("theme.css").read_text(encoding="utf-8"))


def check_address_space() -> None:
    """vl-convert reserves far more address space than it uses, and aborts the process if it cannot."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            raise LimitError("Drawing charts needs unlimited address space. Run `ulimit -v unlimited` first.")


def svg(chart: Any) -> Markup:
    """`chart` as an ``<svg>`` element, for a page with no script at all. Its text is escaped.

    >>> from rumorshape import charts
    >>> str(svg(charts.tree_chart(rs.read("examples/simulated.csv"), "c1")))[:4]
    '<svg'
    """
    check_address_space()
    import altair as alt
    import vl_convert

    from rumorshape.charts import canvas

    if not isinstance(chart, alt.TopLevelMixin):
        raise OptionError(f"chart is a {type(chart).__name__}. Give an Altair chart, such as tree_chart's.")
    return Markup(vl_convert.vegalite_to_svg(chart.to_dict(), vl_version=canvas.VEGA_LITE))
