"""Find the lessons, check their parameters and execute them through papermill."""

OUTPUT_VARIABLE = "GFDNB_OUTPUT"  # tells a lesson's kernel where to save its tables and figures
RECORD = "record.json"
