"""These modules hand out a review's questions, and tell how far it has come."""
