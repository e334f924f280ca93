"""Task 2: the stage, ancestry, size and countries of an article's samples."""
