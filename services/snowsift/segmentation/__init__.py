"""This package marks uninformative paragraphs, joins lines and pages, and splits sentences."""
