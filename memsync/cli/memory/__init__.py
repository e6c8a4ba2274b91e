"""The commands of entries, search and the journal."""
