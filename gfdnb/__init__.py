"""Graph fraud detection, lesson by lesson."""

import lazy_loader

from gfdnb._utils import VERSION

__version__ = VERSION

# Each name in __init__.pyi is imported on first use, so `import gfdnb` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
