"""This package holds the client's methods for importing documents."""
