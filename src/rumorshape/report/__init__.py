"""The report: one HTML file with the queue, and charts for the top of it."""

from rumorshape.report.page import render, scripts

__all__ = ["render", "scripts"]
