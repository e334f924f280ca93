"""These modules hold trained scorers and their files."""
