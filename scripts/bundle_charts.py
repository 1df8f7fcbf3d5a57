"""Compile the charts' layouts for the pages, which then need neither Altair nor vl-convert."""

import json
from pathlib import Path

from rumorshape import report
from rumorshape.charts import layouts

path = Path(report.__file__).with_name("static") / "layouts.json"
path.write_text(json.dumps(layouts.compiled(), separators=(",", ":")) + "\n", encoding="utf-8")
