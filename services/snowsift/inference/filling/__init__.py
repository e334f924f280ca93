"""This package serves the cells of curated tables. `cases` stores them, beside the rows of cases."""
