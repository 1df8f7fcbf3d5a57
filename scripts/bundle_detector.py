"""Rebuild the detector that ships inside the package: ``python scripts/bundle_detector.py [DATA]``.

DATA holds twitter15/, twitter16/ and their label tables with stories. docs/model-card.md has the sources.
"""

import sys
from pathlib import Path

import polars as pl

import rumorshape as rs
from rumorshape.detector import train
from rumorshape.detector.interface import BUNDLED

CORPORA = ("twitter15", "twitter16")


def main(data: Path) -> None:
    # A cascade that both corpora hold is read as one, and needs one row of labels.
    tables = [pl.read_csv(data / f"{corpus}-labels.csv", infer_schema=False) for corpus in CORPORA]
    labels = pl.concat(tables).select("cascade", "label", "story").unique("cascade", keep="first")
    cascades = rs.read([data / corpus for corpus in CORPORA], labels)
    # Spread says too little about truth to vouch for a claim, hence no verdict of "true".
    detector = train(cascades, history=False, withhold=["true"], name="bundled detector")
    detector.save(BUNDLED)
    print(f"Wrote {BUNDLED.name}: {BUNDLED.stat().st_size / 1e6:.1f} MB, {len(cascades):,} cascades")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "shared" / "data")
