"""This package works out what another threshold or another version would change."""
