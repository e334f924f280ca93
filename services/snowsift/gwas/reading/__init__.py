"""These modules read articles and the Catalog's tables, and write results in the Catalog's columns."""
