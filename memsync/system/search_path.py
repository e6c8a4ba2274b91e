"""Finding a program that is then run."""

import os
import shutil


def find_program(name: str, path: str) -> str:
    """Never one in the working folder, where Windows looks first: it may have come with a clone."""
    found = shutil.which(name, path=path) or ""
    return found if os.path.isabs(found) else ""
