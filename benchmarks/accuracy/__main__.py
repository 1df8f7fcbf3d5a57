"""``python -m benchmarks.accuracy [SECTION ...]`` prints each section as a Markdown table."""

import logging
import sys

from benchmarks.accuracy import ablation, bundle, stale, tables

SECTIONS = {
    "table": tables.cross_validation,
    "set-aside": tables.set_aside,
    "history": tables.history_controls,
    "stale": stale.history,
    "transfer": tables.transfer,
    "bundle": bundle.horizons,
    "weibo": bundle.with_weibo,
    "guards": bundle.guards,
    "ablation": ablation.families,
}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"No section named {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
logging.getLogger("rumorshape").setLevel(logging.ERROR)
for section in sys.argv[1:] or SECTIONS:
    print(f"\n## {section}\n")
    for number, row in enumerate(SECTIONS[section]()):
        print(f"| {' | '.join(row)} |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True)
