"""These commands train, manage and measure models."""
