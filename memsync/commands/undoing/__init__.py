"""Taking back what memsync has done: one run, or all of it."""
