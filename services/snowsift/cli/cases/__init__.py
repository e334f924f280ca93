"""These commands list, verify, count and manage cases."""
