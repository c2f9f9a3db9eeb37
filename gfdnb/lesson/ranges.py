"""The values that the lessons' parameters may take. A name means the same in every lesson."""

from typing import Annotated, Any

from gfdnb._utils.checks import Count, Positive, Range, Weight, check_setting
from gfdnb.data.loading import require_findable
from gfdnb.graph.scaling import make_scaler
lazy from gfdnb._utils.devices import resolve_device

Seed = Annotated[int, Range(0, 2**32 - 1, whole=True)]
KINDS: dict[str, Any] = {
    **dict.fromkeys(("seed", "seeds", "slow_seeds"), Seed),
    **dict.fromkeys(("epochs", "huge_epochs", "huge_batch_size", "large_runs"), Count | None),
    **dict.fromkeys(("hidden", "budget", "rounds", "schemes"), Count),
    **dict.fromkeys(("alpha", "alphas"), Weight),
    **dict.fromkeys(("lr", "learning_rates"), Positive),
    **dict.fromkeys(("resamples", "sample_size", "sizes"), Annotated[int, Range(20, whole=True)]),
    "n_accounts": Annotated[int, Range(200, whole=True)],
    "shares": Annotated[float, Range(0, 1, open=True)],
}


def check_values(parameters: dict[str, Any]) -> None:
    """Refuse now what would otherwise fail after minutes of training."""
    for name, given in parameters.items():
        values = given if isinstance(given, list) else [given]
        if name in (*KINDS, "datasets") and len(set(values)) < len(values):
            raise ValueError(f"{name} holds a value twice: {given}.")
        for value in values:
            if name in KINDS:
                check_setting(name, value, KINDS[name])
            elif name in ("dataset", "datasets"):
                require_findable(value)
            elif name == "scaling":
                make_scaler(value)
            elif name == "device" and value != "auto":
                resolve_device(value)
