"""These modules are how other services read a corpus: its documents, its shards and its pool."""
