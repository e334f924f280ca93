"""This module keeps fits with liblinear repeatable when several threads fit at once."""

import threading

LOCK = threading.Lock()
"""Hold this around every fit of `LinearSVC`, or of `LogisticRegression` with the liblinear solver.

liblinear has one random generator for the whole process. Every fit seeds it, even one that draws nothing, and
so changes the result of any other fit that is under way.
"""
