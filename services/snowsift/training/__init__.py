"""Trains models, and versions and promotes them."""
