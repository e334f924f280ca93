"""This package compares the blob store with the records of all services. It only reads their tables."""
