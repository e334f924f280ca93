"""Task 1: the trait that an article studies."""
