"""What a run keeps on disk: its folder, the layout of each table, and dumped calls."""
