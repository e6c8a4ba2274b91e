"""Reports, changed files and progress, for a person to read at a glance or for a program."""

import sys
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from memsync.errors import ERROR
from memsync.kinds import TABLES
from memsync.model.keys import Key, Scope
from memsync.reports import (
    ADDED,
    CHANGED,
    DELETED,
    DIRECTIONS,
    HERE,
    IN,
    MIRROR,
    NEWS,
    OUT,
    URGENT,
    Change,
    Note,
    Report,
    by_cause,
)
from memsync.store.backups import Step
from memsync.system.environment import Paths
from memsync.terminal import LISTED, advise, emit, flags, say, show_pending, warn, wrapped
from memsync.wording import count, first_few

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.5  # before a progress bar is shown
_ALIKE = 3
SIGNS = {ADDED: ("+", "green"), CHANGED: ("~", "cyan"), DELETED: ("-", "red")}
NOUNS = {"instructions": "instruction file", "import": "imported file", "server": "MCP server"}
NOUNS |= {
    "claude-mem": "claude-mem row",
    "entry": "topic file",
    "journal": "journal file",
    "session": "daily log",
}
NOUNS |= dict.fromkeys(TABLES, "choice")


def show_changes(report: Report) -> None:
    sections: dict[str, list[Change]] = {}
    for change in sorted(report.changes, key=lambda change: DIRECTIONS.index(change.direction)):
        titles = {
            IN: f"In from {change.device}",
            OUT: f"Out from {report.device}",
            HERE: "Edited here, and stays on this device",
            MIRROR: "Between agents here",
        }
        sections.setdefault(titles[change.direction], []).append(change)
    for title, changes in sections.items():
        say(title, "bold")
        _show_section(changes)
    _show_masked(report)
    for settled in list(report.settled)[:LISTED]:
        say(wrapped(settled, "Settled: "))
    if len(report.settled) > LISTED:
        say(f"Settled: {len(report.settled) - LISTED} more")


def _show_masked(report: Report) -> None:
    units: dict[str, list[str]] = {}
    for where, names in report.masked.items():
        units.setdefault(report.units.get(where, where), []).extend(names)
    for unit, names in list(units.items())[:LISTED]:
        say(f"Masked in {unit}: {first_few(names)}")
    if len(units) > LISTED:
        say(f"Masked in {len(units) - LISTED} more places: memsync secrets review")


def _show_section(changes: list[Change]) -> None:
    for action, units in by_action(changes).items():
        sign, colour = SIGNS[action]
        if len(units) > LISTED:
            say(f"  {sign} {tally(list(units))}", colour)
            continue
        for key, parts in units.items():
            agents = ", ".join(dict.fromkeys(agent for part in parts for agent in part.agents))
            say(f"  {sign} {key.label}  [{agents}]", colour)


def by_action(changes: list[Change]) -> dict[str, dict[Key, list[Change]]]:
    """The units that are added, changed and deleted, each with the changes of its files."""
    units: dict[Key, list[Change]] = {}
    for change in changes:
        units.setdefault(change.key.whole, []).append(change)
    found: dict[str, dict[Key, list[Change]]] = {action: {} for action in SIGNS}
    for unit, parts in units.items():
        actions = {part.action for part in parts}
        whole = unit.kind != "skill" or any(part.key.name.endswith("/SKILL.md") for part in parts)
        found[actions.pop() if len(actions) == 1 and whole else CHANGED][unit] = parts
    return found


def tally(keys: list[Key]) -> str:
    kinds = Counter(NOUNS.get(key.kind, key.kind) for key in keys)
    projects = {Scope.parse(scope).project for scope in {key.scope for key in keys}} - {""}
    text = ", ".join(count(number, noun) for noun, number in kinds.items())
    return f"{text} ({count(len(projects), 'project')})" if len(projects) > 1 else text


def show_attention(report: Report, *, everything: bool) -> None:
    show_notes(report, everything=everything)
    show_pending(report.questions, everything=everything)


def show_notes(report: Report, *, everything: bool) -> None:
    news = [note for note, is_new in report.notes.items() if is_new and note.level == NEWS]
    for first, *alike in by_cause(note for note in news if not (everything and note.standing)):
        text, command = (first.cause, "memsync ls") if alike else (first.text, first.command)
        advise("", text, command, "", warns=False)
    notes = [note for note in report.warnings if report.notes[note] or everything]
    notes = [note for note in notes if not (flags.quiet and note.standing)]
    groups = by_cause(sorted(notes, key=lambda note: (note.level != URGENT, note.standing)))
    for group in groups if everything else groups[:LISTED]:
        _show_warning(group, most=len(group) if everything else _ALIKE)
    if not everything and len(groups) > LISTED:
        warn(f"! and {len(groups) - LISTED} more: memsync status")


def _show_warning(notes: list[Note], most: int) -> None:
    """The notes of one cause."""
    if len(notes) == 1:
        advise("! ", notes[0].text, notes[0].command)
        return
    advise("! ", notes[0].cause)
    for note in notes[:most]:
        advise("  - ", note.text, note.command, "")
    if len(notes) > most:
        warn(f"  - and {len(notes) - most} more: memsync status", "")


def last_line(report: Report) -> str:
    if report.dry_run:
        return "Nothing was changed." if report.changes else "Nothing to do."
    parts = [f"Published {count(report.published, 'record')}."] if report.published else []
    if report.shared:
        parts.append(f"Sent {count(report.shared, 'secret')}, sealed, to your trusted devices.")
    if report.unpublished:
        parts.append(f"{count(report.unpublished, 'record')} to publish: memsync push")
    if report.backup:
        parts.append(f"Replaced files are in backup {report.backup}.")
    if report.denied:
        parts.append(f"{count(len(report.denied), 'folder')} could not be read.")
    if report.unsent_projects:
        parts.append(unsent(report))
    return " ".join(parts) or ("Synced." if report.changes or report.needs_you else "Up to date.")


def unsent(report: Report) -> str:
    return f"Not published yet: {', '.join(report.unsent_projects)}."


def change_as_json(change: Change) -> dict[str, Any]:
    named = {name: getattr(change, name) for name in ("direction", "action", "device", "provider", "path")}
    return named | {"key": str(change.key), "agents": list(change.agents)}


def as_json(report: Report) -> dict[str, Any]:
    return {
        "device": {"name": report.device, "id": report.device_id},
        "remote": report.remote,
        "remote_error": str(report.failure) if report.failure else None,
        "dry_run": report.dry_run,
        "providers": report.providers,
        "projects": [project._asdict() for project in report.projects],
        "waiting_projects": report.waiting_projects,
        "items": report.items,
        "changes": [change_as_json(change) for change in report.changes],
        "pending": [
            {
                "id": each.id,
                "kind": each.kind,
                "key": str(each.key) if each.key else None,
                "summary": each.summary,
                "options": each.options,
                "command": each.command,
            }
            for each in report.pending.values()
        ],
        "settled": list(report.settled),
        "masked": report.masked,
        "notes": [{"text": note.text, "command": note.command, "level": note.level} for note in report.notes],
        "published": report.published,
        "shared": report.shared,
        "unpublished": report.unpublished,
        "backup": report.backup or None,
        **report.more,
    }


def show_steps(paths: Paths, title: str, steps: list[Step], verb: str) -> int:
    for step in steps:
        where = paths.show(step.path)
        if step.error:
            warn(f"! {where} was left alone: {step.error}")
        else:
            say(f"{title:<9} {where}: {verb if step.changed else 'in place already'}")
    return ERROR if any(step.error for step in steps) else 0


def steps_as_json(steps: list[Step]) -> list[dict[str, object]]:
    return [step._asdict() for step in steps]


def finish(paths: Paths, title: str, steps: list[Step], verb: str, **more: object) -> int:
    emit({"files": steps_as_json(steps), **more})
    if not steps:
        say("Nothing to do.")
    return show_steps(paths, title, steps, verb)


def print_texts(paths: Paths, texts: dict[str, str]) -> None:
    emit(texts)
    for where, text in texts.items():
        say(f"# {paths.show(where)}", "bold")
        say(text)


class Bar:
    def __init__(self) -> None:
        self._wanted = sys.stderr.isatty() and not flags.quiet and not flags.json
        self._from = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if done >= total:
            self.close()
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], description=stage, completed=done, total=total)
        elif self._wanted and time.monotonic() > self._from:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(stage, completed=done, total=total)
            self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
