"""These modules unpack one file into many documents: archives, and tables of notes."""
