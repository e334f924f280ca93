"""These modules read scientific articles, in one spelling and with the same sections in every format."""
