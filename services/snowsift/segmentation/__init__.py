"""Marks uninformative paragraphs, joins lines and pages, and splits sentences."""
