"""This project's own label-free detector: three views that fail in different ways."""

from gfdnb.models.fused.model import Fused
