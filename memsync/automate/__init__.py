"""Syncing unattended: installing hooks, the worker that they start, schedules and watching."""
