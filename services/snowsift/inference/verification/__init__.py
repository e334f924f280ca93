"""This package takes verdicts on whole cases, draws the cases to verify, and counts cases."""
