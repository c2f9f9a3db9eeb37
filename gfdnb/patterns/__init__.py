"""Groups and flows: rings, look-alikes, cycles and shared devices."""

import lazy_loader

# The searches bring numba, which a detector that needs only `chance` should not wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, [], {"search": ["find_groups"]})
