"""One memory for your AI coding agents, on all your machines."""

__version__ = "0.2.0"
