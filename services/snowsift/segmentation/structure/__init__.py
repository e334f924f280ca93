"""These modules read a document's sentences in order, to find its fields, lists, sections and scraps."""
