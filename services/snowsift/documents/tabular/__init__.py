"""These modules read CSV, TSV, XLSX and JSON Lines as rows."""
