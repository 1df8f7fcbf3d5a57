"""The style sheet and the scripts that the report, the upload page and the desk share."""

from functools import cache
from importlib import resources

from markupsafe import Markup

from rumorshape.charts import embed


def read(name: str) -> str:
    return resources.files(__package__).joinpath("static", name).read_text(encoding="utf-8")


@cache
def style() -> Markup:
    """The colours, the common elements, and the view of a cascade."""
    return embed.theme() + Markup(read("site.css"))


@cache
def view_script() -> Markup:
    """The code of ``<cascade-view>``, with Vega and the charts' layouts."""
    parts = [read(f"vendor/{name}.min.js") for name in ("vega", "vega-interpreter")]
    return Markup("\n".join([*parts, f"const LAYOUTS = {read('layouts.json')};", read("view.js")]))
