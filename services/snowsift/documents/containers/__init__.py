"""These modules unpack one file into many documents: archives, tables of notes and hospitals' messages."""
