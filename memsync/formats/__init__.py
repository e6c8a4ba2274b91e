"""Reading and editing other programs' file formats."""
