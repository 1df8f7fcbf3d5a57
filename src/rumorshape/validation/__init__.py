"""The tools that measure a model on held-out data: splits, mixed ages, metrics, baselines and intervals."""
