"""These modules prepare the picture of a page, and have Tesseract read it."""
