"""A project's own memory in `.agents/memory/`, which git carries for the whole team."""
