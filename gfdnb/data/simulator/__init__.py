"""A simulated payment network, with dials for the ways in which fraud hides."""

from gfdnb.data.simulator.world import simulate, simulate_tables
