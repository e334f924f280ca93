"""These modules extract the trait that an article studies (the paper's task 1)."""
