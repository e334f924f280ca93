"""What an operator does to the stores themselves: checking, backing up, restoring, and making secrets."""
