"""From a user's tables of accounts and payments to a `Graph`. Start at `network.read_network`."""
