"""This project's own supervised detector: trees and a small network over each node's context."""

from gfdnb.models.stacked.model import Stacked
