"""One memory for your AI coding agents, on all your machines."""

__version__ = "0.2.0"

started_as = ""  # the program's path as it was typed, which the entry point fills in
