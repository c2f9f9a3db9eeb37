"""Graph fraud detection, lesson by lesson."""

import ctypes
import os
import platform

import lazy_loader

from gfdnb._utils import VERSION

__version__ = VERSION

# Fresh memory costs a page fault for every 4 kB, up to a third of an epoch. So torch is to take
# huge pages, as NumPy does, and the C library to keep some freed arrays for reuse.
if platform.libc_ver()[0] == "glibc" and os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1") == "1":
    ctypes.CDLL(None).mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD: arrays of up to 32 MB,
    ctypes.CDLL(None).mallopt(-1, 256 << 20)  # M_TRIM_THRESHOLD: and 256 MB of them

# Each name in __init__.pyi is imported on first use, so `import gfdnb` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
