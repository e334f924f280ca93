"""This package holds what every service runs on: settings, serving, the database, blobs and jobs."""
