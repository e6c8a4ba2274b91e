"""Commands that take free text, in which a word may look like an option.

typer would take `-y` off the end of a sentence, and the `q` and the `y` out of `-query`. So the text is
set apart first, and an option that may have been meant as a part of it is refused or pointed out.
"""

from dataclasses import dataclass, field
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from memsync.cli.terminal import FLAGS, remark
from memsync.errors import USAGE, MemsyncError

_ADVICE = "put the text in quotes, or after --"
# Nothing in a command's output would show that one of these was read as an option.
_UNSEEN = FLAGS.keys() - {"--json"}


@dataclass
class _Words:
    """A command line, sorted. The last three fields name options by where they stand."""

    options: list[str] = field(default_factory=list)  # with their values
    ids: list[str] = field(default_factory=list)  # the arguments that come before the text
    text: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # words of the text that look like a long option
    before: str = ""  # a flag that the text follows directly
    inside: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def add(self, word: str, ids: int) -> None:
        if len(self.ids) < ids:
            self.ids.append(word)
            self.before = ""
        else:
            self.text.append(word)
            self.inside += self.after
            self.after = []

    def neighbours(self) -> list[str]:
        """The options that touch the text, unless quotes show where it starts and ends."""
        if not self.text or (
            len(self.text) == 1 and (self.text == ["-"] or self.text[0].split() != self.text)
        ):
            return []
        return list(filter(None, [self.before, *self.after[:1]]))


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
            words.before = word if word in FLAGS else ""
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
    """A command that stores its text, so a word that is missing from it would stay missing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.help_option_names = ["--help"]  # -h is text
        params = self.get_params(ctx)
        options = [each for each in params if isinstance(each, TyperOption)]
        takes_value = {name: not each.is_flag for each in options for name in each.opts}
        ids = sum(isinstance(each, TyperArgument) and each.nargs == 1 for each in params)
        words = _sorted(args, takes_value, ids)
        given = words.ids + words.text
        rest = super().parse_args(ctx, [*words.options, "--", *given] if given else words.options)
        if not ctx.resilient_parsing:  # which is shell completion
            for option in self.doubtful(words):
                remark(f"{option} was read as an option. If it is part of the text, {_ADVICE}")
        return rest

    def doubtful(self, words: _Words) -> list[str]:
        if words.unknown:
            option = words.unknown[0]
            raise MemsyncError(f"No such option: {option}. To keep it as text, put -- before the text", USAGE)
        if words.inside:
            raise MemsyncError(f"an option stands inside the text; {_ADVICE}", USAGE)
        if len(words.text) > 1 and words.after and words.after[0] in _UNSEEN:
            raise MemsyncError(f"{words.after[0]} may be an option or the end of the text; {_ADVICE}", USAGE)
        return words.neighbours()


class QueryCommand(TextCommand):
    """A command that only looks its text up. It refuses nothing, and filters may stand anywhere."""

    def doubtful(self, words: _Words) -> list[str]:
        inside = [each for each in words.inside if each in FLAGS]
        return inside + [each for each in words.neighbours() if each in _UNSEEN]
