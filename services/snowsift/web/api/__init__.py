"""This package serves every public RPC as JSON over HTTP, on the page's port, by one route."""
