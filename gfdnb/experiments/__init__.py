"""Models x graphs x seeds, cached on disk, as a tidy DataFrame."""

from gfdnb.experiments.published import published
from gfdnb.experiments.summaries import paired_differences, summarize, to_latex
from gfdnb.experiments.sweeps import (
    SweepError,
    embeddings_of,
    grid,
    scores_of,
    sweep,
    sweep_tuned,
    tune,
)

__all__ = [
    "SweepError",
    "embeddings_of",
    "grid",
    "paired_differences",
    "published",
    "scores_of",
    "summarize",
    "sweep",
    "sweep_tuned",
    "to_latex",
    "tune",
]
