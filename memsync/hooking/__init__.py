"""A hook's parts: its entry in an agent's settings, its input, its log, and asking for a sync."""
