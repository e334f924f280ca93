"""This package writes the demos' fictional letters and articles, and scripts a reviewer for them."""
