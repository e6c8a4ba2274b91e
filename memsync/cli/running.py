"""Running a sync for a command, and asking a person what it cannot decide."""

import contextlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memsync.cli import output
from memsync.cli.home import load_home
from memsync.cli.progress import Bar
from memsync.cli.terminal import ask, can_ask, complain, emit, flags, say, show_diff, warn
from memsync.errors import CONFLICT, MemsyncError
from memsync.fast.snapshot import Snapshot
from memsync.git.tip import TipCheck
from memsync.home import Home
from memsync.reports.pending import EDIT, Pending
from memsync.reports.report import Report
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system.environment import Environment
from memsync.trust.encryption import LockedError

_SKIP = "skip"


def options(**settings: Any) -> Options:
    return Options(folder=Environment.current().folder, interactive=can_ask(), **settings)


@contextlib.contextmanager
def _attended(asked: Options) -> Iterator[Options]:
    """The options, with a progress bar and a prompt."""
    with contextlib.closing(Bar()) as bar:

        def prompt(pending: Pending) -> str | None:
            bar.close()
            return choose(pending)

        yield replace(asked, progress=bar.update, prompt=prompt if can_ask() and not asked.dry_run else None)


def run_sync(
    asked: Options, home: Home | None = None, last: Snapshot | None = None, check: TipCheck | None = None
) -> Report:
    home = home or load_home()
    with _attended(asked) as attended:
        return _edited(home, pipeline.sync(home, attended, SOURCES, last, check))


def _edited(home: Home, report: Report) -> Report:
    if not report.to_edit or report.dry_run:
        return report
    if not all(map(open_in_editor, dict.fromkeys(report.to_edit))):
        raise MemsyncError("the editor failed; both sides are in the file, and the next sync publishes it")
    return report.followed_by(pipeline.sync(home, options(), SOURCES))


@contextlib.contextmanager
def changing(**settings: Any) -> Iterator[pipeline.Sync]:
    """A sync whose body makes a change, after receiving and before writing and publishing."""
    home = load_home()
    with _attended(options(**settings)) as attended, pipeline.changing(home, attended, SOURCES) as sync:
        yield sync
    sync.report = _edited(home, sync.report)


@contextlib.contextmanager
def managing(*, online: bool = False, **settings: Any) -> Iterator[pipeline.Sync]:
    """A change of devices, keys or secrets, which needs the key. `online` needs the remote just read, too."""
    with changing(strategy="merge", **settings) as sync:
        if (failure := sync.report.failure) and (online or isinstance(failure, LockedError)):
            raise failure
        yield sync


@contextlib.contextmanager
def looking() -> Iterator[pipeline.Sync]:
    """At what a sync would know now, or offline at what the last one knew. Nothing is kept."""
    with managing(dry_run=True, write=False) as sync:
        yield sync
    if sync.report.failure:
        warn(f"! {sync.report.failure}")


def done(report: Report, result: dict[str, Any], *lines: str) -> int:
    report.more["result"] = result
    code = show(report)
    for line in lines:
        say(line)
    return code


def show(report: Report) -> int:
    """Print what a sync did, and give its exit code."""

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


def choose(pending: Pending) -> str | None:
    say(pending.summary, "bold")
    show_diff(pending.detail(False))
    choices = dict(pending.options)
    if pending.path and _editor():
        choices[EDIT] = "keep what can be kept of both, then open it in your editor"
    choices[_SKIP] = "decide later"
    for number, (choice, effect) in enumerate(choices.items(), 1):
        say(f"  {number}. {choice}: {effect}")
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    while (answer := ask("Which?", _SKIP)) not in (*choices, *numbered):
        say("Give one of the words or numbers.")
    answer = numbered.get(answer, answer)
    return None if answer == _SKIP else answer


def _editor() -> list[str]:
    """The command, if there is such a program."""

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    command = shlex.split(editor, posix=os.name != "nt")
    return command if command and shutil.which(command[0]) else []


def open_in_editor(path: str) -> bool:

    if not _editor():
        raise MemsyncError("no editor was found; set EDITOR")
    return subprocess.run([*_editor(), path], check=False).returncode == 0
