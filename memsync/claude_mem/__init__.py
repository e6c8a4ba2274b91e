"""The claude-mem plugin as a source."""
