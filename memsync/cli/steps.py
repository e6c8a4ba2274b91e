"""Showing what was done to each file, or what a file would hold."""

from memsync.cli.terminal import emit, flags, say, warn
from memsync.errors import ERROR
from memsync.store.editor import Step
from memsync.system.paths import Paths


def show_steps(paths: Paths, title: str, steps: list[Step], verb: str) -> int:
    for step in steps:
        where = paths.show(step.path)
        if step.error:
            warn(f"! {where} was left alone: {step.error}")
        else:
            say(f"{title:<9} {where}: {verb if step.changed else 'in place already'}")
    return ERROR if any(step.error for step in steps) else 0


def as_json(steps: list[Step]) -> list[dict[str, object]]:
    return [step._asdict() for step in steps]


def finish(paths: Paths, title: str, steps: list[Step], verb: str, **more: object) -> int:
    if flags.json:
        emit({"files": as_json(steps), **more})
    if not steps:
        say("Nothing to do.")
    return show_steps(paths, title, steps, verb)


def print_texts(paths: Paths, texts: dict[str, str]) -> None:
    if flags.json:
        emit(texts)
    for where, text in texts.items():
        say(f"# {paths.show(where)}", "bold")
        say(text)
