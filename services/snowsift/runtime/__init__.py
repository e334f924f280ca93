"""What every service runs on: settings, serving, the database, blobs and jobs."""
