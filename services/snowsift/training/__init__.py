"""Trains models, measures them, and versions and promotes them."""
