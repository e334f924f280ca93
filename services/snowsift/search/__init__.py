"""Finds the sentences that hold a phrase: BM25 over an index, flagged by ConText."""
