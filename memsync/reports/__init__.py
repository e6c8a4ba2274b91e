"""What a sync did or would do, and what it asks a person."""
