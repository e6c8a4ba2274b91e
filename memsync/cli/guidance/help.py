"""The sections of `memsync --help`, and an example of each command."""

from typing import Any

from typer.core import TyperGroup

# Each example is what follows the command's name.
SECTIONS = {
    "Every day": {
        "sync": "--dry-run",
        "status": "",
        "ls": "skills",
        "search": "why did we drop redis",
        "save": '"The upload tests need TZ=UTC"',
        "log": "--since 7d --device laptop",
        "undo": "",
        "handoff": "",
        "resume": "--agent codex",
    },
    "Starting": {
        "setup": "git@github.com:you/memory.git",
        "devices": "add",
        "init": "--teach",
        "doctor": "--servers",
    },
    "When something needs you": {
        "diff": "deploy",
        "resolve": "3f9a1c --keep both",
        "approve": "3f9a1c",
        "reject": "--all",
        "dismiss": "--all",
        "restore": "deploy",
    },
    "Choosing what goes where": {
        "add": "~/bin/statusline.sh",
        "drop": "~/bin/statusline.sh",
        "keep": "server/db --devices laptop",
        "allow": "skill/deploy --agent gemini-cli",
        "plugins": "install",
        "spaces": "list",
        "pull": "--project",
        "push": "--global",
    },
    "Memory": {
        "read": "--topic storage",
        "list": "--since 30d",
        "edit": '7c1e "SQLite, in WAL mode"',
        "forget": "7c1e",
        "move": "7c1e --to-topic storage",
        "pin": "storage",
        "context": "--budget 2000",
        "journal": 'append --task migrate --phase fail "The lock timed out"',
        "capture": "--dry-run",
        "workspace": "init",
        "profile": "--user-name Ann",
        "semantic": "install",
        "claude-mem": "status",
        "import": "~/code/old-api --dry-run",
    },
    "Secrets and keys": {
        "secrets": "review",
        "purge": "--secret",
        "key": "show",
        "export": "~/memory-export",
    },
    "Automation and upkeep": {
        "hooks": "install",
        "schedule": "install --every 15min",
        "watch": "--project",
        "skill": "install",
        "serve": "",
        "hook": "session-end --agent codex",
        "gc": "",
        "update": "",
        "uninstall": "",
    },
}
EXAMPLES = {name: f"memsync {name} {rest}".strip() for its in SECTIONS.values() for name, rest in its.items()}


def with_example(command: Any) -> None:
    command.epilog = f"\b\nExample:\n  {EXAMPLES[command.name]}"  # \b keeps the lines as they are


class Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """The daily commands have their example here. Each of the others has it in its own help."""
        width = max(map(len, self.commands))
        for number, (title, names) in enumerate(SECTIONS.items()):
            rows = []
            for name in filter(self.commands.__contains__, names):
                rows.append((name.ljust(width), self.commands[name].get_short_help_str(200)))
                rows += [("", f"$ {EXAMPLES[name]}")] * (number == 0)
            with formatter.section(title):
                formatter.write_dl(rows)
        formatter.write_paragraph()
        formatter.write_text("`memsync COMMAND --help` has each command's options and an example.")
