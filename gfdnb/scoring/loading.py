"""Open a saved model, whether it was fitted on a graph or on tables."""

from pathlib import Path
from typing import Any

from gfdnb.scoring.model_file import read_model


def load_model(path: str | Path, device: str = "auto") -> Any:
    """The fitted model in a file that `save` wrote, on `device` wherever it was trained."""
    detector, tables = read_model(path, device)
    if tables is None:
        return detector
    # Only here, so that a graph's model needs only the core.
    from gfdnb.scoring.payments.model import PaymentModel
    from gfdnb.scoring.pipeline import Pipeline

    try:
        return Pipeline.from_json(detector, tables) if detector else PaymentModel.from_json(tables)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has a damaged schema ({error!r}). Fit it again.") from None
