"""What a command is given: shared options, filters, free text and secrets."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from getpass import getpass
from itertools import takewhile
from typing import Annotated, Any, cast

from typer import Context, Option, Typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from memsync.errors import MemsyncError, UsageError
from memsync.home import Home
from memsync.kinds import RESOURCES
from memsync.places.filters import Filters
from memsync.terminal import FLAGS, remark

TIERS = ("global", "project", "project-local")
# Each filter's metavar and help. One without a metavar is a flag.
_FILTERS = {
    "--provider": ("ID", "Only these agents' files."),
    "--tier": ("TIER", "Only global, project or project-local."),
    "--resources": ("LIST", f"Only some of {','.join(RESOURCES)}."),
    "--no-skills": (None, "Leave skills, subagents and commands alone."),
    "--no-mcp": (None, "Leave MCP servers alone."),
    "--project": (None, "Only the project in this folder."),
    "--global": (None, "Only what belongs to no project."),
}

_ADVICE = "put the text in quotes, or after --"
# Nothing in a command's output would show that one of these was read as an option.
_UNSEEN = FLAGS.keys() - {"--json"}

Many = list[str] | None  # the values of an option that may be repeated, or of an argument
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan and change nothing.")]
Tiers = Annotated[Many, Option(metavar="TIER", help=_FILTERS["--tier"][1])]
Resources = Annotated[Many, Option(metavar="LIST", help=_FILTERS["--resources"][1])]


def group(parent: Typer, name: str, text: str, *, default: str = "") -> Typer:
    """A command with subcommands. `default` is the one to run when none is given."""
    commands = Typer(help=text, invoke_without_command=bool(default))
    parent.add_typer(commands, name=name)

    @commands.callback()
    def run_default(context: Context) -> Any:
        if not context.invoked_subcommand:
            return cast(Any, context.command).commands[default].callback()
        return None

    return commands


def words(values: Many, option: str = "", allowed: Collection[str] = ()) -> list[str]:
    """The values of an option that may be repeated, or given with commas."""
    found = [word.strip() for value in values or () for word in value.split(",") if word.strip()]
    for word in found:
        if allowed and word not in allowed:
            raise UsageError(f"{option} takes {', '.join(allowed)}, not `{word}`")
    return found


def one_of(value: str, option: str, allowed: Collection[str]) -> str:
    """The choice that was given to an option, or "" for none."""
    return "".join(words([value], option, allowed)[:1])


def shared_option(names: list[str], callback: Any, metavar: str | None, text: str) -> TyperOption:
    """Its value goes to `callback`, and not to the command. One without a metavar is a flag."""
    form: Any = {"metavar": metavar, "multiple": True} if metavar else {"is_flag": True, "default": False}
    return TyperOption(param_decls=names, callback=callback, expose_value=False, help=text, **form)


def _keep_filter(context: Any, option: Any, value: Any) -> None:
    context.meta[option.opts[0]] = value


class FilteredCommand(TyperCommand):
    """A command that takes the filters after its own options, and reads them with `filters`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.params += [shared_option([name], _keep_filter, *about) for name, about in _FILTERS.items()]


def filters(context: Context, home: Home) -> Filters:
    given, folder = context.meta, home.environment.folder
    resources = words(given["--resources"], "--resources", RESOURCES)
    left_out = {name for name in ("skills", "mcp") if given[f"--no-{name}"]}
    if left_out:
        resources = [name for name in resources or RESOURCES if name not in left_out]
    tiers = words(given["--tier"], "--tier", TIERS)
    beyond_global = given["--project"] or set(tiers) - {"global"}
    if (left_out and not resources) or (given["--global"] and beyond_global):
        raise UsageError("those options together leave nothing to sync")
    if given["--project"] and not folder:  # an empty folder would mean every project
        raise MemsyncError("no such file or directory")
    project = folder if given["--project"] else ""
    return Filters(words(given["--provider"]), ["global"] if given["--global"] else tiers, resources, project)


@dataclass
class _Words:
    """A command line, split up. `before`, `inside` and `after` are options, by their place in the text."""

    options: list[str] = field(default_factory=list)  # with their values
    ids: list[str] = field(default_factory=list)  # the arguments that come before the text
    text: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # words of the text that look like a long option
    before: list[str] = field(default_factory=list)  # the flags that the text follows directly
    spaced: list[str] = field(default_factory=list)  # `--name=two words`, which may be a text in quotes
    inside: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def add(self, word: str, ids: int) -> None:
        if len(self.ids) < ids:
            self.ids.append(word)
            self.before = []
        else:
            self.text.append(word)
            self.inside += self.after
            self.after = []

    def neighbours(self) -> list[str]:
        """The options that touch the text, unless quotes show where it starts and ends."""
        is_quoted = len(self.text) == 1 and self.text[0].split() != self.text
        if is_quoted or self.text in ([], ["-"]):
            return [] if self.text else self.spaced
        return self.before + ([*takewhile(FLAGS.__contains__, self.after)] or self.after[:1])


def _sorted(arguments: list[str], takes_value: dict[str, bool], ids: int) -> _Words:
    words, rest = _Words(), iter(arguments)
    for word in rest:
        name = word.partition("=")[0]
        if word != "--" and word not in takes_value and not takes_value.get(name):
            words.add(word, ids)
            if words.text and word.startswith("--") and word.split() == [word]:
                words.unknown.append(word)
            continue
        if words.text:
            words.after.append(name)
        else:
            words.before = [*words.before, word] if word in FLAGS else []
        words.spaced += [name] * (word.split() != [word])
        if word == "--":
            for each in rest:
                words.add(each, ids)
        elif not takes_value.get(word):
            words.options.append(word)
        elif (value := next(rest, None)) is not None:
            words.options += [word, value]
        else:
            return _Words([word])  # for typer to say that the value is missing
    return words


class TextCommand(TyperCommand):
    """A command that stores free text, in which a word may look like an option.

    typer would take `-y` off the end of a sentence, and the `q` and the `y` out of `-query`. So the text is
    set apart first, and an option that may have been meant as a part of it is refused or pointed out.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.help_option_names = ["--help"]  # -h is text
        params = self.get_params(ctx)
        options = [each for each in params if isinstance(each, TyperOption)]
        takes_value = {name: not each.is_flag for each in options for name in each.opts}
        ids = sum(isinstance(each, TyperArgument) and each.nargs == 1 for each in params)
        words = _sorted(args, takes_value, ids)
        given = words.ids + words.text
        rest = super().parse_args(ctx, [*words.options, "--", *given] if given else words.options)
        if not ctx.resilient_parsing:  # shell completion parses too, and must print nothing
            for option in self.doubtful(words):
                remark(f"{option} was read as an option. If it is part of the text, {_ADVICE}")
        return rest

    def doubtful(self, words: _Words) -> list[str]:
        if words.unknown:
            option = words.unknown[0]
            raise UsageError(f"No such option: {option}. To keep it as text, put -- before the text")
        if words.inside:
            raise UsageError(f"an option stands inside the text; {_ADVICE}")
        if len(words.text) > 1 and words.after and words.after[0] in _UNSEEN:
            raise UsageError(f"{words.after[0]} may be an option or the end of the text; {_ADVICE}")
        return words.neighbours()


class QueryCommand(TextCommand):
    """A command that only looks its text up. It refuses nothing, and filters may stand anywhere."""

    def doubtful(self, words: _Words) -> list[str]:
        inside = [each for each in words.inside if each in FLAGS]
        return inside + [each for each in words.neighbours() if each in _UNSEEN]


@cache
def ask_hidden(question: str) -> str:
    try:
        return getpass(f"{question} ").strip()
    except (EOFError, KeyboardInterrupt):
        print(file=sys.stderr)  # or the shell's prompt would follow the question
        raise KeyboardInterrupt from None


def secret_value(question: str) -> str:
    """From a prompt or a pipe. An argument would show in the shell's history and the process list."""
    try:
        value = ask_hidden(question) if sys.stdin.isatty() else sys.stdin.read()
        value = value.encode().decode("utf-8-sig")
    except UnicodeError:
        raise UsageError("the value is not UTF-8 text") from None
    value = value.replace("\r\n", "\n").strip()
    if not value:
        raise UsageError("no value was given; type it at the prompt, or pipe it in")
    return value
