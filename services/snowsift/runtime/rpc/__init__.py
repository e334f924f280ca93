"""These modules make gRPC calls, and hold what every servicer does with a request."""
