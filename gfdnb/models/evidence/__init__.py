"""The default without labels: separate lines of evidence."""
