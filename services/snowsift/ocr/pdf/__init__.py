"""These modules read a PDF's pages from its text layer."""
