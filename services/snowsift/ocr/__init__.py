"""Reads the pages of a file into paragraphs, with boxes and confidence."""
