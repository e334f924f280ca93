"""Each module here reads one format."""
