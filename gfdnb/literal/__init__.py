"""Both papers' equations exactly as printed, in DGL. Tests and benchmarks compare against them.

They read the weights of the package's networks and share none of their computation.
"""
