"""The `Graph`, its conversions, and the scaling of its features."""

from gfdnb.graph.arrays import FRAUD, NORMAL, UNKNOWN
from gfdnb.graph.graph import Graph, Provenance
