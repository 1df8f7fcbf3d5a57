"""Which column of a table is which, and its rows as events."""
