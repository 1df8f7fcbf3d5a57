"""Fits any of `models` by likelihood to new posts per bin, with intervals."""

from rumorshape.epidemic.likelihood.fits import compare_models, fit_bins, fitted_curve, model_named

__all__ = ["compare_models", "fit_bins", "fitted_curve", "model_named"]
