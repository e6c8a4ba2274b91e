"""Failures that a person can act on. Each is shown as one line, with its exit code."""

ERROR = 1
CONFLICT = 2
NOT_SET_UP = 3
NO_PROVIDER = 4
UNREACHABLE = 5
USAGE = 64


class MemsyncError(Exception):
    def __init__(self, message: str, exit_code: int = ERROR) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.is_refusal = exit_code == USAGE  # of what was typed, which says nothing about syncing


class UsageError(MemsyncError):
    def __init__(self, message: str) -> None:
        super().__init__(message, USAGE)


class UnreadableError(MemsyncError):
    """A file or entry cannot be understood. It counts as unknown, never as deleted."""


class UnwritableError(MemsyncError):
    """An item cannot be written to one slot. The other slots and items go on."""


class LacksSecretError(UnwritableError):
    def __init__(self, text: str, command: str) -> None:
        super().__init__(text)
        self.command = command  # that gives the value


def cause(error: Exception) -> str:
    """An error's reason, to follow the name of the file that it is about."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error)


def explained(error: Exception) -> str:
    if isinstance(error, MemsyncError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {cause(error)}" if error.filename else cause(error)
    if type(error).__module__ == "sqlite3":  # by name, since hooks load this module and not that one
        return f"this device's state cannot be used: {error}"
    # Its message could quote a file, and so a secret.
    return f"unexpected {type(error).__name__}; run the command again with --debug, and report what it prints"
