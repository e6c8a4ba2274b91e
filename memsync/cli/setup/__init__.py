"""Bringing a device, a project or another store into memsync."""
