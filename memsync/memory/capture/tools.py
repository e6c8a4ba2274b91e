"""What a tool call did, under the names that the agents give their tools and arguments."""

from typing import Any

import re2

from memsync.agents.transcripts import items, parse, string

_EDITS = ("write", "edit", "replace", "create", "patch", "delete")
_PATHS = ("file_path", "filePath", "notebook_path", "target_file", "TargetFile", "path")
_COMMANDS = ("command", "cmd", "CommandLine")
_PATCHES = ("input", "patch", "patchText")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]+)"
_COMMIT = r"(?m)(?:^|[;&|(])\s*git(?:\s+-[cC]\s+\S+)*\s+commit\b"
_SUBJECT = r"""[^\n;&|]*?\s(?:-[a-z]*m|--message=?)\s*(?:"\$\(cat <<.*\n(.*)|"((?:\\.|[^"\n])*)|'([^'\n]*))"""
_FOLDER = r"""(?m)(?:(?:^|[;&|(])\s*(?:cd|pushd)|\s-C)\s+(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&|)]+))"""
_COMMITTED = r"(?m)^(?:Output: )?\[[^\]\n]+ ([0-9a-f]{7,64})\] (.*)"
_FAILED = r"(?i)exit(?:ed with)?[ _]code\W{1,3}[1-9]|nothing (?:added )?to commit"


def argument(arguments: dict[str, Any], *names: str) -> str:
    """The first of `names` that is there. A command may be a list of words."""
    for name in filter(arguments.__contains__, names):
        if words := [string(word) for word in items(arguments, name)]:
            return " ".join(words[2:] if words[1:2] in (["-c"], ["-lc"], ["-Command"]) else words)
        if value := string(arguments, name):
            # Antigravity encodes each value once more.
            return (value.startswith('"') and string(parse(f'{{"value": {value}}}'), "value")) or value
    return ""


def path_given(arguments: dict[str, Any]) -> str:
    return argument(arguments, *_PATHS, "dir_path")


def command_given(arguments: dict[str, Any]) -> str:
    """A shell's, or a script that calls other tools."""
    return argument(arguments, *_COMMANDS, "input")


def files_changed(name: str, arguments: dict[str, Any]) -> list[str]:
    patch = argument(arguments, *_PATCHES, *_COMMANDS)
    if "*** Begin Patch" in patch:
        return [path.strip() for path in re2.findall(_PATCHED, patch)]
    # `__` marks an MCP server's tool, whose paths are not this project's files.
    is_edit = any(word in name.lower() for word in _EDITS) and "__" not in name
    path = argument(arguments, *_PATHS)
    return [path] if path and is_edit and string(arguments, "command") != "view" else []


def commits_asked(arguments: dict[str, Any]) -> list[str] | None:
    """The subjects that a shell command gives `git commit`; None if it makes no commit."""
    command = argument(arguments, *_COMMANDS)
    if "commit" not in command or not re2.search(_COMMIT, command):
        return None
    return ["".join(found.groups("")) for found in re2.finditer(_COMMIT + _SUBJECT, command)]


def folders_entered(arguments: dict[str, Any]) -> list[str]:
    """Those that a shell command gives to `cd` or `git -C`."""
    found = ("".join(each.groups("")) for each in re2.finditer(_FOLDER, argument(arguments, *_COMMANDS)))
    return [re2.sub(r"^\$(HOME\b|\{HOME\})", "~", each) for each in found]


def commits_made(output: str) -> list[str]:
    return [f"{found[1][:7]} {found[2]}" for found in re2.finditer(_COMMITTED, output)]


def has_failed(output: str) -> bool:
    return re2.search(_FAILED, output) is not None
