"""These modules keep a corpus's training table, which holds the articles that curators have entered."""
