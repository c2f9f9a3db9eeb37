"""Stand-ins for ids, so that no saved model holds them as text."""

import numpy as np
import pandas as pd


def hashed(ids: np.ndarray) -> np.ndarray:
    """A number for each id, the same on every machine."""
    return pd.util.hash_array(ids.astype(object), categorize=False)
