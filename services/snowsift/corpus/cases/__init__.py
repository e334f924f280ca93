"""These modules read, update, merge and delete cases."""
