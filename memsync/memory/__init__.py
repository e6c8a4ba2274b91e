"""Typed entries, search, the journal and capture."""
