"""These modules measure a model, by an audit or on a labelled set."""
