"""How held-out figures are made: `splits`, `metrics` and `baselines`."""
