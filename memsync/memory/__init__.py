"""Typed entries, search, the journal, capture and workspace memory."""
