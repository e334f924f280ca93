"""A job is a row with child tasks, which any runner can carry out and any crash can interrupt."""
