"""These modules keep records in the database, and files in the blob store."""
