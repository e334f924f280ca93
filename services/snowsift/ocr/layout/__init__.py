"""These modules put a page's words into reading order. Only the words' positions and spelling count."""
