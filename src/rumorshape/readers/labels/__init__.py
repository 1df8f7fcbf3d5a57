"""Labels and stories. `reading` finds their tables and columns, and `spelling` tidies their values."""
