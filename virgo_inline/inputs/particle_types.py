"""Gadget's particle types. Types 2 and 3 are a zoom run's coarse surroundings."""

GAS, DARK_MATTER, STARS, BLACK_HOLES = 0, 1, 4, 5
