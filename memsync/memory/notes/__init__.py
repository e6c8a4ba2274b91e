"""The agents' own notes, for the commands that also take entries."""
