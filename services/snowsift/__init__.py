"""Information extractors built without an annotated corpus."""
