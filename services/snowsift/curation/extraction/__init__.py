"""These modules learn which of a record's dates, numbers or names is the value of a column."""
