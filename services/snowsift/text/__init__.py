"""These modules analyse strings. Nothing here knows gRPC, Celery or the database."""
