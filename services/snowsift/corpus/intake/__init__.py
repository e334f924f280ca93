"""Documents that arrive by queue: a message names a file in an inbox, and a receipt answers it."""
