"""The paragraph filter and those who label for it must agree on these constants."""

PAGE_NUMBER, FAX_BANNER, STAMP, HEADER, FOOTER = "page_number", "fax_banner", "stamp", "header", "footer"
RULES = (PAGE_NUMBER, FAX_BANNER, STAMP, HEADER, FOOTER)
"""These are the built-in rules' reasons to drop a paragraph, which a trained filter may overrule."""

LINE_NUMBER = "line_number"
TRAINED = "trained"

SEEN_CHARACTERS = 1000
"""A trained filter reads this much of a paragraph."""
