"""The demonstration: fictional letters, and a scripted reviewer for them."""
