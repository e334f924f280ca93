"""This package takes arrays and returns arrays. Nothing in it knows gRPC, Celery or the database."""
