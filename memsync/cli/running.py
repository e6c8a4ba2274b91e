"""Running a sync for a command, and asking a person what it cannot decide."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Iterator
from typing import Any

from memsync.cli import output
from memsync.cli.home import load_home
from memsync.errors import CONFLICT, MemsyncError
from memsync.fast.snapshot import IdleCheck
from memsync.home import Home
from memsync.reports import CONFLICTS, EDIT, MINE, THEIRS, Pending, Report
from memsync.sources import SOURCES
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.terminal import ask, can_ask, emit, flags, say, show_diff, show_failure, warn
from memsync.trust.encryption import LockedError

_SKIP = "skip"
_FOR_ALL = {
    f"all-{MINE}": "this device's value, for every setting that differs",
    f"all-{THEIRS}": "the other one, for every setting that differs",
}


def options(home: Home, **settings: Any) -> Options:
    folder = home.environment.folder
    return Options(command=flags.command, folder=folder, interactive=can_ask(), sources=SOURCES, **settings)


@contextlib.contextmanager
def _attended(home: Home, **settings: Any) -> Iterator[Options]:
    """The options, with a progress bar and a prompt."""
    with contextlib.closing(output.Bar()) as bar:
        for_all: list[str] = []  # what was chosen for every setting that differs at first sight

        def prompt(pending: Pending) -> str | None:
            bar.close()
            if not (pending.kind == "clash" and pending.key and pending.key.kind == "setting"):
                return choose(home, pending)
            choice = for_all[0] if for_all else choose(home, pending, _FOR_ALL)
            for_all.extend([choice] if choice in _FOR_ALL else ())
            return choice and choice.removeprefix("all-")

        may_ask = can_ask() and not settings.get("dry_run")
        yield options(home, progress=bar.update, prompt=prompt if may_ask else None, **settings)


def run_sync(home: Home, idle: IdleCheck | None = None, **settings: Any) -> Report:
    """The settings are fields of `Options`."""
    with _attended(home, **settings) as asked:
        return _edited(home, asked, pipeline.sync(home, asked, idle))


def _edited(home: Home, asked: Options, report: Report) -> Report:
    """Open the files that a person chose to edit, and sync what they saved, no further than was asked."""
    if not report.to_edit or report.dry_run:
        return report
    if not all(open_in_editor(home, path) for path in dict.fromkeys(report.to_edit)):
        raise MemsyncError("the editor failed; both sides are in the file, and the next sync publishes it")
    again = options(home, fetch=asked.fetch, write=asked.write, publish=asked.publish, filters=asked.filters)
    return report.followed_by(pipeline.sync(home, again))


@contextlib.contextmanager
def changing(
    home: Home | None = None, idle: IdleCheck | None = None, **settings: Any
) -> Iterator[pipeline.Sync]:
    """A sync whose body makes a change, after receiving and before writing and publishing."""
    home = home or load_home()
    with _attended(home, **settings) as asked, pipeline.changing(home, asked, idle) as sync:
        yield sync
    sync.report = _edited(home, asked, sync.report)


@contextlib.contextmanager
def managing(*, online: bool = False, **settings: Any) -> Iterator[pipeline.Sync]:
    """A change of devices, keys or secrets. It fails without the key, and if `online`, without the remote."""
    with changing(strategy="merge", **settings) as sync:
        if (failure := sync.report.failure) and (online or isinstance(failure, LockedError)):
            raise failure
        yield sync


@contextlib.contextmanager
def looking() -> Iterator[pipeline.Sync]:
    """A dry run, to read what a sync would know now. Offline, it knows what the last one did."""
    with managing(dry_run=True, write=False) as sync:
        yield sync
    if sync.report.failure:
        warn(f"! {sync.report.failure}")


def done(report: Report, result: dict[str, Any], *lines: str) -> int:
    """Print a sync, and then the result of the command that ran in it."""
    report.more["result"] = result
    code = show(report)
    for line in lines:
        say(line)
    return code


def show(report: Report) -> int:
    """Print what a sync did, and give its exit code."""
    emit(output.as_json(report))
    if not report.shown:
        output.show_changes(report)
    output.show_attention(report, everything=False)
    return show_outcome(report)


def show_outcome(report: Report) -> int:
    if report.stopped:
        show_failure(f"{report.stopped} unresolved; nothing was written. See them with `memsync diff`")
        return CONFLICT
    if report.failure:
        waiting = f" {report.unpublished} to publish next time." if report.unpublished else ""
        show_failure(f"{str(report.failure).rstrip('.')}.{waiting}")
        return report.failure.exit_code
    say(output.last_line(report))
    return 0


def may_offer(report: Report) -> bool:
    """Whether a question that is asked only once may follow this sync. Only a person's own answer counts."""
    return can_ask() and not (flags.yes or flags.quiet or report.dry_run or report.failure or report.stopped)


def choose(home: Home, pending: Pending, more: dict[str, str] | None = None) -> str | None:
    say(pending.summary, "bold")
    show_diff(pending.detail(False))
    choices = pending.options | (more or {})
    if pending.kind in CONFLICTS and pending.path and _editor(home):  # elsewhere it would approve
        choices[EDIT] = "keep what can be kept of both, then open it in your editor"
    choices[_SKIP] = "decide later"
    for number, (choice, effect) in enumerate(choices.items(), 1):
        say(f"  {number}. {choice}: {effect}")
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    while (answer := ask("Which?", _SKIP)) not in (*choices, *numbered):
        say("Give one of the words or numbers.")
    answer = numbered.get(answer, answer)
    return None if answer == _SKIP else answer


def _editor(home: Home) -> list[str]:
    """The command, if there is such a program."""
    chosen = home.environment.get("VISUAL") or home.environment.get("EDITOR")
    command = shlex.split(chosen or ("notepad" if os.name == "nt" else "vi"), posix=os.name != "nt")
    return command if command and shutil.which(command[0]) else []


def open_in_editor(home: Home, path: str) -> bool:
    import subprocess  # slow to load, and few runs open an editor

    if not (editor := _editor(home)):
        raise MemsyncError("no editor was found; set EDITOR")
    return subprocess.run([*editor, path], check=False).returncode == 0
