"""Judge scores against labels, and split the labels so that the judging is fair."""

from gfdnb.metrics.evaluation import (
    NAMES,
    at_budget,
    auroc,
    average_precision,
    evaluate,
    labelled,
    macro_f1,
)
from gfdnb.metrics.splits import Split, split
