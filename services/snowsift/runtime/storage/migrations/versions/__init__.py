"""Each format version has one file here, named by its number."""
