"""These modules give an import's files their ids and details, alike for the command line and the page."""
