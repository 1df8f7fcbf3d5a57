"""Moved to `series.names`."""

from rumorshape.readers.series.names import SeriesError, refuse_series, refuse_series_text

__all__ = ["SeriesError", "refuse_series", "refuse_series_text"]
