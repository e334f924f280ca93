"""The gwas service learns extractors for GWAS articles, from the rows that curators made from them."""
