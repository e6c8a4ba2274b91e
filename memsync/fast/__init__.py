"""What runs all day: hooks, and the sync with nothing to do. Every start-up trick lives here."""
