"""Running a sync for a command, and asking a person what it cannot decide.

The engine is imported only when it runs, since `search` and `save` come through here too.
"""

import os
from typing import TYPE_CHECKING, Any

from memsync.cli.progress import Bar
from memsync.cli.terminal import ask, can_ask, complain, emit, flags, say, show_diff
from memsync.errors import CONFLICT, MemsyncError
from memsync.fast.snapshot import known_paths
from memsync.home import Home
from memsync.sync.options import Options
from memsync.system.config import Config
from memsync.system.environment import Environment
from memsync.system.paths import Paths

if TYPE_CHECKING:
    from memsync.reports.report import Pending, Report

_EDIT, _SKIP = "edit", "skip"


def working_folder() -> str:
    return Environment.current().folder


def load_home() -> Home:
    environment = Environment.current()
    return Home.load(environment, known_paths(environment))


def here() -> tuple[Paths, Config]:
    paths = known_paths(Environment.current())
    return paths, Config.load(paths.config)


def options(**settings: Any) -> Options:
    from memsync.sources import sources

    return Options(folder=working_folder(), interactive=can_ask(), sources=sources(), **settings)


def run_sync(asked: Options, config: Config | None = None) -> "Report":
    from memsync.sync import pipeline

    paths = asked.last.paths if asked.last else known_paths(Environment.current())
    config = config or Config.load(paths.config)
    bar = Bar()
    prompter = Prompter(bar, asked)
    asked.progress = bar.update
    if can_ask() and not asked.dry_run:
        asked.prompt = prompter.choose
    try:
        report = pipeline.sync(paths, config, asked)
        if prompter.to_edit and not report.dry_run:
            if not all(map(open_in_editor, dict.fromkeys(prompter.to_edit))):
                raise MemsyncError(
                    "the editor failed; both sides are in the file, and the next sync publishes it"
                )
            report.take_in(pipeline.sync(paths, config, options()))
        return report
    finally:
        bar.close()


def sync_and_show(asked: Options) -> int:
    return show(run_sync(asked))


def show(report: "Report") -> int:
    """Print what a sync did, and give its exit code."""
    from memsync.cli import output

    if flags.json:
        emit(output.as_json(report))
    if not report.shown:
        output.show_changes(report)
    output.show_attention(report, everything=False)
    if report.stopped:
        _fail(f"{report.stopped} unresolved; nothing was written. See them with `memsync diff`")
        return CONFLICT
    if report.failure:
        waiting = f" {report.unpublished} to publish next time." if report.unpublished else ""
        _fail(f"{str(report.failure).rstrip('.')}.{waiting}")
        return report.failure.exit_code
    say(output.last_line(report))
    return 0


def _fail(text: str) -> None:
    if not flags.json:  # the report says it
        complain(text, 0)


class Prompter:
    def __init__(self, bar: Bar, asked: Options) -> None:
        self._asked = asked
        self._bar = bar
        self.to_edit: list[str] = []

    def choose(self, pending: "Pending") -> str | None:
        self._bar.close()
        say(pending.summary, "bold")
        show_diff(pending.detail())
        choices = dict(pending.options)
        if pending.path and _editor():
            choices[_EDIT] = "keep what can be kept of both, then open it in your editor"
        choices[_SKIP] = "decide later"
        for number, (choice, effect) in enumerate(choices.items(), 1):
            say(f"  {number}. {choice}: {effect}")
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        while (answer := ask("Which?", _SKIP)) not in (*choices, *numbered):
            say("Give one of the words or numbers.")
        answer = numbered.get(answer, answer)
        if answer == _EDIT:
            self.to_edit.append(pending.path)
            self._asked.publish = False  # only what comes out of the editor is
            return "both" if "both" in pending.options else next(iter(pending.options))
        return None if answer == _SKIP else answer


def _editor() -> list[str]:
    """The command, if there is such a program."""
    import shlex
    import shutil

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    command = shlex.split(editor, posix=os.name != "nt")
    return command if command and shutil.which(command[0]) else []


def open_in_editor(path: str) -> bool:
    import subprocess

    if not _editor():
        raise MemsyncError("no editor was found; set EDITOR")
    return subprocess.run([*_editor(), path], check=False).returncode == 0
