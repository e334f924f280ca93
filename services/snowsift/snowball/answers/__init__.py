"""These modules record, import, list and interpret answers."""
