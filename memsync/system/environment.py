"""What a process was started with, as a value. It is read once, at the entry point, and passed down."""

import os
import sys


class Environment:
    def __init__(self, variables: dict[str, str], home: str, folder: str = "", program: str = "") -> None:
        self.variables = variables
        self.home = home  # as the shell spells it, links and all
        self.folder = folder  # the working folder; "" if it has been removed
        self.program = program  # as it was typed

    @classmethod
    def current(cls) -> "Environment":
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            folder = ""
        return cls(dict(os.environ), os.path.expanduser("~"), folder, sys.argv[0])

    def get(self, name: str, default: str = "") -> str:
        return self.variables.get(name, default)

    def with_variables(self, variables: dict[str, str]) -> "Environment":
        return Environment(self.variables | variables, self.home, self.folder, self.program)

    def expand(self, path: str) -> str:
        if path == "~" or path.startswith(("~/", "~" + os.sep)):
            return self.home.rstrip(os.sep) + path[1:]
        return os.path.expanduser(path)  # `~ann`, which the system's list of users answers

    def absolute(self, path: str) -> str:
        """A path as a person typed it."""
        return os.path.normpath(os.path.join(self.folder, self.expand(path)))
