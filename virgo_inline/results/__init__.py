"""Reading a run: its fronts in physical units, its merger trees, and the two joined."""
