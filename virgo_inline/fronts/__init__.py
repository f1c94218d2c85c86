"""From shocked particles to fronts: linking, tracking, measuring and their catalogue."""
