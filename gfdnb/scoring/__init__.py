"""From a user's own tables to a ranked list of alerts. See `score_tables`."""

lazy from gfdnb.scoring.pipeline import score_tables  # `gfdnb --help` does not wait for pandas

__all__ = ["score_tables"]
