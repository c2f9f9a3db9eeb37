"""Time and memory of every feature. Run `python -m benchmarks --help`."""
