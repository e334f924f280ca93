"""These modules turn messages into rows, sentences and charts, for the terminal, the page and reports."""
