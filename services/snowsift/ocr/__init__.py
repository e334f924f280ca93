"""This package reads the pages of a file into paragraphs, with their boxes and confidence."""
