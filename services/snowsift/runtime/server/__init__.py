"""These modules serve gRPC: the server, its interceptor and the gateway."""
