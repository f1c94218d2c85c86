"""Which gas is in a shock, and how strong that is where the gas lies."""
