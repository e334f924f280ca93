"""Concepts, the next batch of questions, and answers."""
