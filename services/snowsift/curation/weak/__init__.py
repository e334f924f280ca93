"""These modules learn from a curated table, through a committee of weak voters."""
