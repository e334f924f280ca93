"""These modules delete documents, hold them out, and rename and delete corpora."""
