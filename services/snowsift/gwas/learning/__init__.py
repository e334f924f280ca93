"""These modules train, apply and measure extractors. They know no database and no gRPC."""
