"""Both papers as message passing in DGL, which lesson 15 and the benchmarks compare against."""
