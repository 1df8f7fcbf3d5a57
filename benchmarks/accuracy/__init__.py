"""The accuracy figures in docs/model-card.md and docs/features.md."""
