"""This package keeps the table of cases: a row for each case, and a column for each concept."""
