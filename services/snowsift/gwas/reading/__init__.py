"""Files in, articles and curated rows out; and results back into the Catalog's columns."""
