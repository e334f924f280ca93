"""These modules keep a corpus's encoders, and make and rebuild its shards."""
