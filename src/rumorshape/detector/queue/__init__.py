"""From cascades to the queue: probabilities, forecasts, reasons and order."""
