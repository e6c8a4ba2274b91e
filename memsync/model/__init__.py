"""Keys, records, history and merging. Pure: no I/O, and no import from the rest of memsync."""
