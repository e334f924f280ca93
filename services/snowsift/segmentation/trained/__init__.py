"""These modules hold the paragraph filter that a site trains on its own labels to overrule the rules."""
