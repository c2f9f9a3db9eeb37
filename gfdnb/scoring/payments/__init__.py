"""Rank payments as they happen. Start at `signals`, then `model`."""
