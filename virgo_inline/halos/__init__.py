"""What a host does for its haloes: find their members, and link them to the earlier ones."""
