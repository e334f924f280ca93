"""The paragraph filter that a site trains on its own labels, and that then has the last word on the rules."""
