"""Each module serves one screen through its `router`, and no two modules serve the same path.

A path with `/-/` serves the page's own scripts, and all others are public.
"""
