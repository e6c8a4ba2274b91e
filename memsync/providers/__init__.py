"""Where each agent keeps things, and in which dialect."""
