"""The inference service scores texts, a file or a whole corpus."""
