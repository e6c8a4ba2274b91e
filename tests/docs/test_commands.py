"""The command reference says what the command line's help says, and that help is complete."""

from memsync.cli.app import COMMANDS
from memsync.cli.guidance.help import EXAMPLES
from tests.docs.commands import PAGE, REFRESH, as_markdown, page, program, with_subcommands


def test_the_reference_is_current():
    is_current = PAGE.read_text("utf-8") == page()
    assert is_current, f"{PAGE.name} is stale. To refresh it, run: {REFRESH}"


def test_the_help_lists_exactly_the_commands_that_exist():
    assert sorted(EXAMPLES) == sorted(COMMANDS)


def test_every_command_argument_and_option_has_help():
    commands = list(with_subcommands(program(), "memsync"))
    missing = [path for command, path in commands if not command.help]
    missing += [
        f"{path} {each.name}"
        for command, path in commands
        for each in command.params
        if not (each.help or each.hidden)
    ]
    assert missing == []


def test_help_is_not_taken_for_markup():
    assert (
        as_markdown("With --space:\n a <b> or * but `<c> --d`")
        == r"With `--space`: a \<b> or \* but `<c> --d`"
    )
