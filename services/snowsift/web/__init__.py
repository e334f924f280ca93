"""The web page is a gRPC client that renders HTML."""
