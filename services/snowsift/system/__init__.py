"""These modules deal with the machine: its cores, its memory, and private or temporary files."""
