"""What a detector learns: models, their calibration, their scope and their thresholds."""
