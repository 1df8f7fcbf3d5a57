"""Remake examples/simulated.csv: ``python scripts/make_example.py``."""

from pathlib import Path

from rumorshape.cascades.simulation import in_progress

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "simulated.csv"

if __name__ == "__main__":
    in_progress().write_csv(EXAMPLE, datetime_format="%Y-%m-%dT%H:%M:%SZ")
