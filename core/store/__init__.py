"""Where taught sets are kept: their raw examples, in SQLite or PostgreSQL."""
