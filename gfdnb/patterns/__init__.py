"""Groups and flows: rings, look-alikes, cycles and shared devices."""

from gfdnb.patterns.search import find_groups
