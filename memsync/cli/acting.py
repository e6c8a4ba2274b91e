"""What the commands share that do one thing in the middle of a sync."""

import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from memsync.cli.running import here, options, run_sync, show
from memsync.cli.terminal import say, warn
from memsync.errors import USAGE, MemsyncError

if TYPE_CHECKING:
    from memsync.reports.report import Report
    from memsync.sync.run import Run

T = TypeVar("T")


@cache
def ask_hidden(question: str) -> str:
    from getpass import getpass

    try:
        return getpass(f"{question} ").strip()
    except EOFError:
        raise KeyboardInterrupt from None


def secret_value(question: str) -> str:
    """Never from an argument, which the shell's history and the process list would show."""
    try:
        value = ask_hidden(question) if sys.stdin.isatty() else sys.stdin.read()
        value = value.encode().decode("utf-8-sig")
    except UnicodeError:
        raise MemsyncError("the value is not UTF-8 text", USAGE) from None
    value = value.replace("\r\n", "\n").strip()
    if not value:
        raise MemsyncError("no value was given; type it at the prompt, or pipe it in", USAGE)
    return value


def in_sync(work: "Callable[[Run], T]", *, online: bool = False, **settings: Any) -> "tuple[T, Report]":
    """Do something in the middle of a sync, which then writes and publishes what came of it.

    With `online`, nothing is done unless the remote has just been read.
    """
    from memsync.trust.encryption import LockedError

    results: list[T] = []

    def act(run: "Run") -> None:
        if run.report.failure and (online or isinstance(run.report.failure, LockedError)):
            raise run.report.failure
        results.append(work(run))

    report = run_sync(options(act=act, strategy="merge", **settings))
    return results[0], report


def look(work: "Callable[[Run], T]") -> T:
    """At what a sync would know now, or offline at what the last one knew."""
    result, report = in_sync(work, dry_run=True, write=False)
    if report.failure:
        warn(f"! {report.failure}")
    return result


def done(report: "Report", result: dict[str, Any], *lines: str) -> int:
    report.more["result"] = result
    code = show(report)
    for line in lines:
        say(line)
    return code


def in_history(work: "Callable[[Run], T]") -> T:
    from memsync.sync.pipeline import opened
    from memsync.system.config import require_setup

    paths, config = here()
    require_setup(config)
    with opened(paths, config, options(dry_run=True)) as run:
        return work(run)
