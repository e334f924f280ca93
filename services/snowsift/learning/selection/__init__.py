"""These modules choose the next questions of a review."""
