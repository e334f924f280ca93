"""This package keeps curated tables with their rows and corrections, and trains their models."""
