"""The commands that take back what memsync has done."""
