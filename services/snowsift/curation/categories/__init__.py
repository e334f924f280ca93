"""These modules learn yes/no columns and categories, whose values the documents need not write out."""
