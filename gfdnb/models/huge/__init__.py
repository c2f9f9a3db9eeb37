"""HUGE. Start at `equations.py`, which is the paper; `model.py` computes the same, fast."""

from gfdnb.models.huge.model import HUGE
