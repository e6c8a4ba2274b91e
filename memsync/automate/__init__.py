"""Syncing unattended: hooks, schedules and watching."""
