"""These modules read CSV, TSV, XLSX, XLS and JSON Lines as rows."""
