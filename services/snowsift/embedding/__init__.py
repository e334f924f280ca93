"""Turns sentences into vectors, in this process or on Triton."""
