"""This device: config, state, projects, safe writes and backups."""
