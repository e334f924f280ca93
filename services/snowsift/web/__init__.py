"""The web page: a gRPC client that renders HTML. docs/web.md is its manual."""
