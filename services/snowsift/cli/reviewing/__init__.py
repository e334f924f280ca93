"""These commands make concepts, ask a reviewer about them, and manage the answers."""
