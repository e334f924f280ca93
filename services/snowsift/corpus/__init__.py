"""This package takes documents in, has them read, split and encoded, and serves and deletes them."""
