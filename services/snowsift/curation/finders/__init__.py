"""Each finder lists the mentions of one kind of value in a record, and writes them as a table does."""
