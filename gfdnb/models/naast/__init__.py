"""NAAST-GNN. Start at `equations.py`, which is the paper; `layer.py` computes the same, fast."""

from gfdnb.models.naast.model import NAAST, PAPER_GRID, VARIANTS
