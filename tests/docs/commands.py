"""Writes docs/guide/commands.md from the command line's own help: `python -m tests.docs.commands`."""

import inspect
import re
from pathlib import Path

from typer import Context

from memsync.cli.app import COMMANDS, command_of
from memsync.cli.guidance.help import EXAMPLES, SECTIONS

PAGE = Path(__file__).parents[2] / "docs" / "guide" / "commands.md"
REFRESH = "python -m tests.docs.commands"
INTRO = f"""<!-- Generated from the commands' help. Change that, and run `{REFRESH}`. -->

# Commands

`memsync COMMAND --help` prints the same for one command. With no command, memsync syncs.
[Syncing](syncing.md#commands) has the exit codes, and
[seeing](seeing.md#naming-an-item) says how to name an item.
"""


def program():
    return command_of(*COMMANDS)


def with_subcommands(command, path):
    yield command, path
    for name, each in getattr(command, "commands", {}).items():
        if not each.hidden:
            yield from with_subcommands(each, f"{path} {name}")


def as_markdown(text):
    """Options become code, and no other character of the help is taken for markup."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    for index in range(0, len(parts), 2):
        escaped = re.sub(r"[*<]", r"\\\g<0>", parts[index])
        parts[index] = re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", escaped)
    return "".join(parts)


def parameters(command):
    """Each argument and option as `--help` shows it, with its text."""
    context = Context(command)
    return [record for each in command.params if (record := each.get_help_record(context))]


def table(records):
    rows = [(f"`{name}`", as_markdown(text)) for name, text in records]
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows]
    return "| Argument or option | Meaning |\n| --- | --- |\n" + "".join(f"| {line} |\n" for line in lines)


def describe(command, path, common):
    usage = " ".join([path, *command.collect_usage_pieces(Context(command))])
    yield f"{'#' * (2 + path.count(' '))} {path}\n"
    yield f"`{usage}`\n"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield as_markdown(paragraph) + "\n"
    if own := [record for record in parameters(command) if record not in common]:
        yield table(own)
    if example := EXAMPLES.get(path.removeprefix("memsync ")):
        yield f"```sh\n{example}\n```\n"


def page():
    root = program()
    own = parameters(root)
    common = [each for each in own if each in parameters(root.commands["sync"])]
    parts = [INTRO]
    parts.append(
        "".join(
            f"- **{title}:** {', '.join(f'[{name}](#memsync-{name})' for name in names)}\n"
            for title, names in SECTIONS.items()
        )
    )
    parts += ["## Options of every command\n", table(common)]
    parts += ["## Options without a command\n", table(each for each in own if each not in common)]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in names:
            for command, path in with_subcommands(root.commands[name], f"memsync {name}"):
                parts += describe(command, path, common)
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
