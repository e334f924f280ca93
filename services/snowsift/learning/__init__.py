"""Arrays in, arrays out. Nothing here knows gRPC, Celery or the database."""
