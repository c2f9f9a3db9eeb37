"""Detectors: the two papers' models, their baselines, and two of this project's own."""
