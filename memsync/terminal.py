"""Talking to a person, or to a program that asked for JSON."""

import os
import sys

from memsync.errors import UsageError

FLAGS = {"--json": "json", "--quiet": "quiet", "-q": "quiet", "--debug": "debug", "--yes": "yes", "-y": "yes"}
LISTED = 12  # more lines than this are summed up
_GLUE = "\ufffe"  # no character, so no text has it
_COLOURS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# Names and texts come from other devices, and must not steer the terminal.
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "?")


class Flags:
    """The options that every command takes."""

    json = quiet = debug = yes = False
    command = "sync"
    space = ""  # which the commands that are advised must name
    documents: "list[object] | None" = None  # gathers the JSON while several spaces are served


flags = Flags()


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()) and not flags.json


def is_typed(*, named: bool) -> bool:
    """Whether a person asked for a sync in this folder. With no terminal, a bare `memsync` may be cron's."""
    if sys.stdin and sys.stdin.isatty():
        return True
    from memsync.fast.snapshot import callers
    from memsync.system.callers import is_scheduled

    # An agent may only be doing what the checkout's own instructions say.
    return named and callers().keys().isdisjoint(os.environ) and not is_scheduled()


def is_read() -> bool:
    """Whether whoever started this will see what it says. Nobody reads what cron's jobs print."""
    from memsync.system.callers import is_scheduled

    return not flags.quiet and (can_ask() or not is_scheduled())


def may_agree() -> bool:
    """Whether a sync may agree to a checkout's config. A quiet one could not say that it has."""
    return not flags.quiet


def say(text: str = "", colour: str = "") -> None:
    """A line of ordinary output."""
    if not flags.quiet and not flags.json:
        _print(text, colour, error=False)


def warn(text: str, colour: str = "yellow") -> None:
    """A line that a person should see even with --quiet."""
    if not flags.json:
        _print(text, colour, error=flags.quiet)


def remark(text: str) -> None:
    """A line on standard error, which is shown even beside JSON."""
    _print(f"memsync: {text}", "yellow", error=True)


def for_space(command: str) -> str:
    lacks_it = flags.space and command.startswith("memsync ") and " --space " not in command
    return f"{command} --space {flags.space}" if lacks_it else command


def advise(lead: str, text: str, command: str = "", colour: str = "yellow", *, warns: bool = True) -> None:
    """One line, unless a terminal is too narrow. Then the command gets its own, so that it can be copied."""
    show, command = warn if warns else say, for_space(command)
    if command and not command.startswith("memsync"):  # a step, in words
        text, command = f"{text}: {command}", ""
    line = f"{lead}{text}: {command}" if command else lead + text
    if not command or wrapped(line) == line:
        show(wrapped(line[len(lead) :], lead), colour)
    else:
        show(wrapped(f"{text}:", lead), colour)
        show(f"{' ' * len(lead)}  {command}", "")


def wrapped(text: str, lead: str = "", *, error: bool = False) -> str:
    """Broken between words to fit a terminal, with later lines under the first. Never within backticks."""
    out = sys.stderr if error else sys.stdout
    width = os.get_terminal_size(out.fileno()).columns if out.isatty() else 0
    if not width or len(lead + text) <= width or "\n" in text:
        return lead + text
    import re
    from textwrap import TextWrapper

    glued = re.sub("`[^`]*`", lambda quoted: quoted[0].replace(" ", _GLUE), text)
    wrapper = TextWrapper(width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(glued).replace(_GLUE, " ")


def show_pending(pending: list[tuple[str, list[str]]], *, everything: bool) -> None:
    if pending:
        warn("Needs you", "bold")
    for summary, commands in pending if everything else pending[:LISTED]:
        advise("  ", summary)
        for command in commands:
            warn(f"    {for_space(command)}", "")
    if not everything and len(pending) > LISTED:
        warn(f"  and {len(pending) - LISTED} more: memsync status")


def complain(text: str, code: int) -> None:
    emit({"error": text, "exit_code": code})
    _print(wrapped(text, "memsync: ", error=True), "red", error=True)


def show_failure(text: str) -> None:
    """A failure that the command's JSON document holds already."""
    if not flags.json:
        _print(wrapped(text, "memsync: ", error=True), "red", error=True)


def emit(document: object, *lines: str) -> None:
    """A command's result: the document if JSON was asked for, and otherwise the lines."""
    if flags.documents is not None:
        flags.documents.append(document)
    elif flags.json:
        import json  # slow to load, for a sync that has nothing to do

        print(json.dumps(document, indent=2))
    for line in lines:
        say(line)


def emit_value(document: object, value: str) -> None:
    """A result that scripts read, which --quiet does not hide."""
    emit(document)
    if not flags.json:
        print(value)


def _print(text: str, colour: str, *, error: bool) -> None:
    out = sys.stderr if error else sys.stdout
    text = text.translate(_CONTROLS)
    if colour and out.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\033[{_COLOURS[colour]}m{text}\033[0m"
    encoding = out.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=out, flush=True)


def ask(question: str, default: str = "") -> str:
    try:
        return input(f"{question} ").strip() or default
    except (EOFError, KeyboardInterrupt):
        print()  # or the shell's prompt would follow the question
        raise KeyboardInterrupt from None


def confirm(question: str, *, default: bool = True) -> bool:
    if flags.yes:
        return True
    if not can_ask():
        raise UsageError(f"{question} There is no terminal to ask on; add --yes to go ahead")
    answer = ask(f"{question} {'[Y/n]' if default else '[y/N]'}")
    return answer.lower() in ("y", "yes") if answer else default


def show_diff(text: str) -> None:
    for line in text.splitlines():
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))
