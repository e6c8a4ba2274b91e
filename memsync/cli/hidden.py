"""Reading a secret from a person, or from a pipe."""

import sys
from functools import cache
from getpass import getpass

from memsync.errors import USAGE, MemsyncError


@cache
def ask_hidden(question: str) -> str:
    try:
        return getpass(f"{question} ").strip()
    except EOFError:
        raise KeyboardInterrupt from None


def secret_value(question: str) -> str:
    """Never from an argument, which the shell's history and the process list would show."""
    try:
        value = ask_hidden(question) if sys.stdin.isatty() else sys.stdin.read()
        value = value.encode().decode("utf-8-sig")
    except UnicodeError:
        raise MemsyncError("the value is not UTF-8 text", USAGE) from None
    value = value.replace("\r\n", "\n").strip()
    if not value:
        raise MemsyncError("no value was given; type it at the prompt, or pipe it in", USAGE)
    return value
