"""These modules take documents by queue. A message names a file in an inbox, and a receipt answers it."""
