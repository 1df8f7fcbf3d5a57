"""How held-out figures are made: splits, mixed ages, metrics, baselines, resamples and intervals."""
