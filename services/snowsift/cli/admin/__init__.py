"""These commands run the servers, look after the stores and the jobs, and control access."""
