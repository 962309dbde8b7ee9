"""From one layer of a decomposition to its co-clusters."""
