"""Pictures in one house style. A plot takes `ax`, returns it, and never trains, shows or saves."""

from gfdnb.plots.graphs import draw_graph, draw_neighborhood
from gfdnb.plots.results import against_time, by_graph, compare, curve, differences, history
from gfdnb.plots.scores import budget_curve, embedding, precision_recall, roc, score_distributions
from gfdnb.plots.style import COLORS, PALETTE, chance_level, literal, panels, use_style

__all__ = [
    "COLORS",
    "PALETTE",
    "against_time",
    "budget_curve",
    "by_graph",
    "chance_level",
    "compare",
    "curve",
    "differences",
    "draw_graph",
    "draw_neighborhood",
    "embedding",
    "history",
    "literal",
    "panels",
    "precision_recall",
    "roc",
    "score_distributions",
    "use_style",
]
