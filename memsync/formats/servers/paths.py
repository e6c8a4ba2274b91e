"""Paths in a server's fields that lead to something on one device, and to nothing on another."""

import os
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple
from urllib.parse import unquote

from memsync.errors import UnwritableError
from memsync.formats.servers.text import References, Site, Text
from memsync.formats.spans import is_texts

# As an agent or a shell spells it. `{{text:$}}` is a `$` that the agent leaves to the shell.
_HOME = r"~(?=/)|\$HOME\b|(?:\$|\{\{text:\$\}\})\{(?:HOME|USERPROFILE)\}|%USERPROFILE%"
_NAMED = rf"\{{\{{(?:home|project)\}}\}}|{_HOME}|[A-Za-z]:[\\/](?!/)"
_START = rf"(?:{_NAMED}|/(?!/|{_NAMED}))"
_NO_MORE_OF_IT = r" +(?:--?\w|&&|[|<>/]|\d>|\{\{)"
_FORMS = (
    rf""""{_START}[^:;,"]*"|'{_START}[^:;,']*'""",
    rf"""(?:(?<=://)|(?<=:///)){_START}(?:(?!{_NO_MORE_OF_IT})[^:;,"?#])*""",  # `file:///x`
    # A whole value, or a part as in `--config=/x`, `/host:/container` and `/one:/two`.
    rf"""(?:^|(?<=[=:;,"'])){_START}(?:(?!{_NO_MORE_OF_IT})[^:;,"])*""",
    rf"""(?<=[\s<>]){_START}(?:\\ |[^\s:;,"'&|<>()])*""",  # a word in a shell's command line
)
_PATH = f"({'|'.join(_FORMS)})"


class Swap(NamedTuple):
    missing: str
    used: str


def holds_paths(field: str) -> bool:
    return field in ("command", "args", "cwd") or field.startswith("env.")


def with_paths_here(field: str, wanted: Any, current: Any, site: Site) -> tuple[Any, list[Swap]]:
    """`wanted`, except that a path which is missing here does not take the place of one that is there."""
    swaps: list[Swap] = []
    if not holds_paths(field) or wanted == current:
        return wanted, swaps
    if isinstance(wanted, str) and isinstance(current, str):
        value = _text(wanted, current, site, swaps)
        # Another program would not understand the arguments.
        return (wanted, []) if field == "command" and _name(value) != _name(wanted) else (value, swaps)
    if not (is_texts(wanted) and is_texts(current)):
        return wanted, swaps
    words = list(wanted)
    for _, start, end, first, last in SequenceMatcher(None, current, wanted, autojunk=False).get_opcodes():
        old = [word for word in current[start:end] if word not in wanted and re.search(_PATH, word)]
        new = [at for at in range(first, last) if wanted[at] not in current and re.search(_PATH, wanted[at])]
        by_name = {_name(word): word for word in old}
        for number, at in enumerate(new):
            if word := by_name.get(_name(wanted[at])) or (old[number] if len(old) == len(new) else ""):
                words[at] = _text(wanted[at], word, site, swaps)
    return words, swaps


def _text(wanted: str, current: str, site: Site, swaps: list[Swap]) -> str:
    new, old = re.split(_PATH, wanted), re.split(_PATH, current)
    is_like = len(new) == len(old) and new[0] == old[0]
    by_name = {_name(path): path for path in old[1::2] if path not in new}
    for at in range(1, len(new), 2):
        path = old[at] if is_like else by_name.get(_name(new[at]), "")
        if swap := _swap(new[at], path, site, in_url=new[at - 1].endswith("//")):
            new[at] = path
            swaps.append(swap)
    return "".join(new)


def _swap(wanted: str, current: str, site: Site, *, in_url: bool) -> Swap | None:
    missing, used = (native_path(unquote(path) if in_url else path, site) for path in (wanted, current))
    if not missing or not used or os.path.exists(missing):
        return None
    if os.path.exists(used):
        # A path further in may be meant to give the server less, and must not leave it with more.
        is_inside = os.path.normpath(missing).startswith(os.path.join(os.path.normpath(used), ""))
        return None if is_inside else Swap(missing, used)
    # A space may be a part of the path, or come before an argument.
    (wanted, _, word), (current, _, other) = wanted.rpartition(" "), current.rpartition(" ")
    return _swap(wanted, current, site, in_url=in_url) if word == other else None


def native_path(path: str, site: Site) -> str:
    """Empty if it holds a reference, since only the agent can tell what that names."""
    if "\0" in path:
        return ""  # no file has such a name
    path = re.sub(f"^(?:{_HOME})", "{{home}}", path.strip("\"'").replace("\\ ", " "))
    try:
        return Text("", References(), site).write(path, (), [])
    except UnwritableError:
        return ""


def _name(path: str) -> str:
    return re.split(r"[\\/]", path.rstrip("\\/\"'"))[-1]
