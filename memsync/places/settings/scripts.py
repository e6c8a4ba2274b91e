"""The scripts that a command runs, and those of them that a person wrote."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from memsync.system.environment import is_within
from memsync.system.writes import read_if_there

_COMMAND_KEYS = ("command", "powershell" if os.name == "nt" else "bash")
_SUFFIX = r"\.(?:(?:ba|z)?sh|fish|py|[cm]?[jt]s|rb|pl|php|lua|ps1|bat|cmd|nu|jq|awk|applescript)"
_HOME = r"^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=[\\/])"
_PROJECT = r"^\$(?:[A-Z]+_PROJECT_DIR|\{[A-Z]+_PROJECT_DIR\})(?=/)"
_PATH = r"(?:\{\{(?:home|project)\}\}|[A-Za-z]:)?[\\/][^$*?`{}\n]+"
# After one of these comes what is run.
_STARTER = (
    r"(?:.*/)?(?:(?:ba|z|da|fi)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|pwsh|uv|source|env|exec|nohup)"
)
_STARTER += r"|\.|run|if|elif|then|else|do|!|\{|-.*|\w+=.*|g?timeout|time|nice|command|\d+[smh]?"
_WITH_VALUE = ("--project", "--env-file", "--config", "--with", "--python", "--require", "--import")
_VARIABLE = r"\$(?:(\w+)|\{(\w+)(?::?-((?:[^{}]|\{+\w+\}+)*))?\})"
# Data that tells a script what to do. Other files beside it may be its logs, with what the user typed.
_RULES = r"(?i).*(?:rule|pattern|polic|config|block|deny|allow|(?:white|black)list).*"
_RULES += r"\.(?:json|ya?ml|toml|txt|conf)"
_INSTALLED = (
    r"[\\/](?:node_modules|site-packages|\.?venvs?|\.?cache|marketplaces|\.nvm|\.local[\\/]share)[\\/]"
)
_LARGEST = 1 << 20


def words_in(command: str) -> list[str]:
    lexer = shlex.shlex(re.sub(r"(?m)^\s*#.*", "", command), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape
    try:
        return list(lexer)
    except ValueError:
        return re.findall(r"""[^\s"']+""", command)


def commands_in(value: Any) -> list[list[str]]:
    """Each as its words. A value is a command line, a list of words, or a table that holds either."""
    if isinstance(value, str):
        return [words_in(value)]
    if isinstance(value, list):
        return [[word if isinstance(word, str) else str(word[:1] and word[0]) for word in value]]
    if "args" in value:
        return [[value["command"], *value["args"]]]
    start = ["cd", value["cwd"], ";"] if "cwd" in value else []
    return [start + words_in(value[key]) for key in _COMMAND_KEYS if key in value]


def anchored(word: str) -> str:
    """A path that starts with `{{home}}`, `{{project}}` or the root. "" for any other word."""
    path = re.sub(_PROJECT, "{{project}}", re.sub(_HOME, "{{home}}", word.removeprefix("file://")))
    return path if re.fullmatch(_PATH, path) else ""


def scripts_in(words: list[str], folder: str = "{{project}}") -> Iterator[str]:
    """What is run, not what is read or written: a hook's log or data is no script."""
    is_run, variables = True, dict[str, str]()
    for before, written in zip(["", *words], words, strict=False):
        for inner in re.findall(r"\$\(([^()]*)\)|`([^`]*)`", written):
            yield from scripts_in(words_in("".join(inner)), folder)
        word = _expanded(written, variables)
        path = anchored(word)
        relative = f"{folder}/{word}" if folder and re.fullmatch(r"[\w.][\w./ -]*", word) else ""
        if re.fullmatch(r"[();<>|&\n]+", word):
            is_run = not re.search("[<>]", word)
        elif before in ("cd", "--directory"):
            folder = anchored(f"{word}/.").removesuffix("/.") or relative
        elif is_run and re.fullmatch(r"-\w*c", before):
            yield from scripts_in(words_in(word), folder)
            is_run = False
        else:
            has_suffix = re.search(f"{_SUFFIX}$", word)
            if assigned := re.fullmatch(r"(\w+)=(.*)", word):
                variables[assigned[1]] = assigned[2]
            elif path and (is_run or (has_suffix and path.startswith("{{") and ">" not in before)):
                yield path
            elif is_run and relative and (has_suffix or word.startswith("./")) and before != "-m":
                yield relative
            is_run = is_run and (before in _WITH_VALUE or bool(re.fullmatch(_STARTER, word)))


def _expanded(word: str, variables: dict[str, str]) -> str:
    """With what the command itself has set, and with the defaults of other variables."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        is_known = name == "HOME" or name.endswith("_PROJECT_DIR")
        return variables.get(name) or (f"${{{name}}}" if is_known else found[3] or found[0])

    return re.sub(_VARIABLE, value, word)


def own_text(path: str, home: str, *, is_helper: bool) -> str:
    """A script's text. "" for a binary, for data, and for what a package manager has installed."""
    real = os.path.realpath(path)
    if (
        not os.path.isfile(real)
        or re.search(_INSTALLED, real.removeprefix(home))
        or os.path.getsize(real) > _LARGEST
    ):
        return ""
    text = (read_if_there(real) or b"").decode("utf-8-sig", "replace")
    first = text.partition("\n")[0] if text.startswith("#!") else ""
    is_script = is_helper or first or re.search(f"{_SUFFIX}$", path)
    # An empty `__init__.py` counts too.
    return (text or "\n") if is_script and home not in first and "\0" not in text else ""


def helpers_of(path: str, text: str, home: str, root: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """What a script sources, runs or imports by name, in its own folder or the agent's, and its rules."""
    code, folder = re.sub(r"(?m)^\s*(?:#|//).*", "", text), os.path.dirname(path)
    words = re.findall(r"[\w./-]+", code)
    names = [word for word in words if re.search(f"{_SUFFIX}$", word)]
    if path.endswith(".py"):
        modules = re.findall(r"(?m)^\s*import +([\w.]+)", code)
        for package, members in re.findall(r"(?m)^\s*from +([\w.]+) +import +(\([^)]*|.*)", code):
            modules += [package, *(f"{package}.{each}" for each in re.findall(r"\w+", members))]
        stems = (each.strip(".").replace(".", "/") for each in modules)
        names += [stem + end for stem in stems for end in (".py", "/__init__.py")]
    elif re.search(r"\.[cm]?[jt]s$", path):
        stems = (word for word in words if word.startswith(("./", "../")))
        names += [stem + end for stem in stems for end in (".js", ".ts", "/index.js", "/index.ts")]
    if folder != root and is_within(folder, root):
        names += [word for word in words if re.fullmatch(_RULES, word)]
    for name in dict.fromkeys(names):
        rest = name.partition("/")[2]  # after a variable
        for each in (os.path.join(start, end) for start in (folder, home) for end in (name, rest)):
            is_near = is_within(each := os.path.normpath(each), folder) and folder != home
            if (is_near or (is_within(each, root) and not re.fullmatch(_RULES, name))) and exists(each):
                yield each
