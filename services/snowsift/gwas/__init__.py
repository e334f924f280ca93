"""Extractors for GWAS articles, learned from the curated rows that were made from them."""
