"""Where graphs come from: the catalogue, files, tables and the simulator."""
