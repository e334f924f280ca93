"""A package, so that a stray `tests` among the installed ones cannot hide it: medspaCy brings one."""
