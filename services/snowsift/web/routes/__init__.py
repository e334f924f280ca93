"""Each module serves one screen.

A path with `/-/` serves the page's own scripts, and all others are public.
"""
