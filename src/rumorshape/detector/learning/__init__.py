"""From labelled cascades to a detector."""
