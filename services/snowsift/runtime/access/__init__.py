"""These modules find out who is calling, decide what they may do, and record what they did."""
