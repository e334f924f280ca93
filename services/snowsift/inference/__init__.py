"""Scores texts, a file or a whole corpus."""
