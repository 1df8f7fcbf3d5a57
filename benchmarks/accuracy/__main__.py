"""``python -m benchmarks.accuracy [SECTION ...]`` prints each section as a Markdown table."""

import logging
import sys

from benchmarks.accuracy import ablation, bundle, later, tables

SECTIONS = {
    "later": later.cascades,
    "later-stories": later.stories,
    "later-twitter": later.twitter,
    "corpora": bundle.unseen_corpora,
    "corpora-stories": bundle.unseen_stories,
    "bundle-twitter": bundle.on_twitter,
    "guards": bundle.guards,
    "table": tables.cross_validation,
    "ablation": ablation.families,
}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"No section named {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
logging.getLogger("rumorshape").setLevel(logging.ERROR)
for section in sys.argv[1:] or SECTIONS:
    print(f"\n## {section}\n")
    rows = SECTIONS[section]()
    header = next(rows)
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
