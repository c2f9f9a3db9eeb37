"""The report as one offline page, from which an investigator works through the alerts."""
