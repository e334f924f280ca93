"""This package holds the client's calls for GWAS articles."""
