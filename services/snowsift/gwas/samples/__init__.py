"""These modules extract the stage, ancestry, size and countries of samples (the paper's task 2)."""
