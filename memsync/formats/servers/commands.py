"""Commands differ between devices: where a program is installed, and how Windows starts a script."""

import os
import re
import shutil

from memsync.errors import UnwritableError
from memsync.formats.servers.text import Site

WRAPPER = ["cmd", "/c"]


def is_script(command: str) -> bool:
    """On Windows these are batch files, which only cmd can start."""
    return bool(re.fullmatch(r"(?i)(npx|npm|pnpx|pnpm|yarn|bunx)(\.cmd)?", command))


def can_wrap(line: list[str]) -> bool:
    """Whether cmd would hand this script its arguments as they are."""
    return is_script(line[0]) and not re.search(r'[&|<>^%"\r\n]', "".join(line))


def is_wrapped(line: list[str]) -> bool:
    starts_cmd = re.fullmatch(r"(?i)cmd(\.exe)? /c", " ".join(line[:2]))
    return len(line) > 2 and bool(starts_cmd) and can_wrap(line[2:])


def program_of(command: str) -> str:
    return re.sub(r"(?i)\.(exe|cmd|bat)$", "", re.split(r"[\\/]", command)[-1])


class MissingProgramError(UnwritableError):
    def __init__(self, command: str, program: str) -> None:
        super().__init__(f"its command is missing on this device, and {program} is not on the PATH")
        self.command, self.program = command, program


def locate(command: str, current: str | None, site: Site) -> str:
    """The command to write on this device, where the entry now has `current`."""
    if command == current or not re.match(r"/|\\\\|[A-Za-z]:[\\/]", command) or os.path.exists(command):
        return command
    if "\0" in command:
        raise UnwritableError("its command holds a null character")
    program = program_of(command)
    # An earlier look-up stands: PATH differs between a shell, a hook and a scheduled run.
    if current and program_of(current) == program and (os.path.exists(current) or not os.path.isabs(current)):
        return current
    found = shutil.which(program, path=site.path) if program else None
    if not found:
        raise MissingProgramError(command, program)
    return program if site.windows and is_script(program) else found
