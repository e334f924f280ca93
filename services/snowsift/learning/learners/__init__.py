"""These modules fit a scorer to the answers of a review."""
