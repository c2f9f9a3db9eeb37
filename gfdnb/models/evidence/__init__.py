"""The default detector without labels: separate lines of evidence, on one scale."""

from gfdnb.models.evidence.model import Evidence
