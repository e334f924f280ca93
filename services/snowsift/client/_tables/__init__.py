"""This package holds the client's calls on curated tables."""
