"""What a caller hands over and gets back for each particle, and the checks on it."""
