"""This package learns a curated table's columns from the documents that its rows were abstracted from."""
