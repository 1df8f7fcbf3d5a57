"""The report: one HTML file with the queue, and charts for the top of it."""

from rumorshape.report.page import render, scripts
from rumorshape.report.view import cascade_view

__all__ = ["cascade_view", "render", "scripts"]
