"""These modules hold what learners see of sentences, documents and a corpus."""
