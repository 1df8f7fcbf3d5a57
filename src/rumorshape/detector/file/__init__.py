"""The detector file: its layout, its manifest and its seal."""
