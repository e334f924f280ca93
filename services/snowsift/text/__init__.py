"""Strings in, values out. Nothing here knows gRPC, Celery or the database."""
