"""These modules take an uploaded file, decide whether it may be stored, and make it a document."""
