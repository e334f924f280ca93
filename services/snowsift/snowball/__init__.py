"""The snowball service keeps concepts, hands out questions, and records answers."""
