"""Tables in, alerts out. Start at `api.score_tables`."""
