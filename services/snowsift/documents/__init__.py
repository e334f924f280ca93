"""This package turns the bytes of a file into a parsed document. It knows no database and no gRPC."""
