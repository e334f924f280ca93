"""These modules check, back up and restore the stores, and make an installation's secrets."""
