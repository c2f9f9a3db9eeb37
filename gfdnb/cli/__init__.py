"""The `gfdnb` command: one file a subcommand, which parses and prints, and nothing else."""
