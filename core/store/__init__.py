"""Where taught sets are kept: their raw examples and fitted heads, in SQLite or PostgreSQL."""
