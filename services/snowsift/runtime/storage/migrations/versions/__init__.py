"""One file for each format version, named by its number."""
