"""What helps a person to type a command: the help, and completion."""
