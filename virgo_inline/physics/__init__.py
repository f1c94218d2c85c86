"""The jump conditions, cosmic-ray efficiencies, and the units of a comoving run."""
