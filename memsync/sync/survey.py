"""What an agent lacks, cannot express or will not load."""

import contextlib
import os

from memsync.agents.lookup import expand
from memsync.agents.table import Agent, Limit, Row
from memsync.errors import UnreadableError
from memsync.fast.snapshot import moved
from memsync.formats.imports import imports
from memsync.git import checkout as git
from memsync.model.keys import MAIN, Key
from memsync.places.base import Place
from memsync.places.bodies import LACKS
from memsync.places.imported import ImportsPlace
from memsync.store.slots import Slot
from memsync.sync.run import Run
from memsync.system.environment import Environment


def survey(run: Run, places: list[Place]) -> None:
    """A sync looks only where something changed; `status` looks everywhere."""
    changed = {change.path for change in run.report.changes}
    _left_out(run, places)
    _unknown_names(run)
    for place in places:
        if place.tree:
            _parted_by_git(run, place)
        names = {*place.entries, *place.slots}
        if not run.options.survey:
            names = {name for name in names if changed and place.file(name) in changed}
        for agent, row in place.rows.items() if names else ():
            _not_loaded(run, run.agents.known[agent], row, place, sorted(names))
        if run.options.survey and place.tree and place.tree.git.git_dir and not place.tree.config:
            _not_carried(run, place)
    for name in moved(run.agents.as_set_up(), Environment.current()):
        run.report.note(
            f"{name} differs from what it was at setup, and memsync keeps to that", "memsync setup"
        )


def _left_out(run: Run, places: list[Place]) -> None:
    """One line for each cause, with the agents that it concerns."""
    causes: dict[tuple[Key, str], list[str]] = {}
    for place in places:
        for slot in place.slots.values():
            for note in slot.notes:
                causes.setdefault((slot.key, note), []).extend(place.agents)
    for (key, note), agents in causes.items():
        where = f"{key.label} in {', '.join(dict.fromkeys(agents))}"
        name = note.removeprefix(LACKS)
        if name == note:
            run.report.note(f"{where}: {note}", standing=True)
        else:
            advice = f"; set the variable {name}, or give the value" if key.kind == "server" else ""
            run.report.note(f"{where} {note}{advice}", f"memsync secrets set {name}", standing=True)


def _unknown_names(run: Run) -> None:
    """A mistyped name in `[keep]` would keep an item from everyone, in silence."""
    devices = {run.device.name, *(folder.get("name") for folder in run.folders.values())}
    for item, rule in run.choices.table("keep", None).items():
        unknown = [name for name in rule.get("devices", ()) if name not in devices]
        unknown += [name for name in rule.get("agents", ()) if name not in run.agents.known]
        if unknown:
            text = (
                f"{item} is kept to {', '.join(unknown)}, which is not known here; see [keep] in the config"
            )
            run.report.note(text, standing=True)


def _parted_by_git(run: Run, place: Place) -> None:
    """What git does to a file is never spread, so it can leave copies that differ."""
    assert place.tree
    if place.tree.config and place.tree.escapes(place.path):
        run.report.note(f"{place.show()} is left alone: it is a link out of the project", standing=True)
    for name, slot in place.slots.items():
        if (
            not slot.digest
            and not slot.key.travels
            and any(each.digest for each in run.slots.holding(slot.key))
        ):
            text = f"git has removed {place.show(place.unit(name))}; its mirrors stay until you delete them"
            run.report.note(text, standing=True)
        elif slot.tracked and slot.key.travels and name in place.entries and run.store.is_live(slot.key):
            with contextlib.suppress(UnreadableError, OSError):
                _stranded(run, place, slot)


def _stranded(run: Run, place: Place, slot: Slot) -> None:
    """Lines that memsync carried, but that missed the commit with which git took the file over."""
    history = run.store.history(slot.key)
    carried = history.view().content
    raw = place.read(slot.name)
    own = set(history.view(slot.base).content.text.split("\n"))
    here = set(place.decode(slot.name, raw, slot.values, carried).content.text.split("\n"))
    # A line that this slot knew and then lost in its own checkout may have been deleted on purpose.
    lacking = [line for line in carried.text.split("\n") if line not in here and line not in own]
    if lacking:
        lines = " | ".join(lacking)[:400]
        text = f"{place.show(slot.name)} is git's now, and lacks what was added elsewhere: {lines}"
        run.report.note(text, standing=True)


def _not_loaded(run: Run, provider: Agent, row: Row, place: Place, names: list[str]) -> None:
    def say(name: str, text: str) -> None:
        run.report.note(f"{provider.title} {text.format(file=place.show(name))}", standing=True)

    if not row.loads:
        if not row.app:
            say(names[0] if row.name else "", "is not known to read {file}")
        return
    folders = {**run.agents.roots[provider.id], **({"project": place.tree.root} if place.tree else {})}
    if provider.id in place.readers:
        for other in filter(os.path.exists, (expand(each, folders) for each in row.unless)):
            run.report.note(
                f"{provider.title} reads {run.paths.show(other)} instead of {place.show()}", standing=True
            )
    for name in names if row.limit or place.kind == "instructions" else ():
        limit = (
            row.limit if row.limit and row.limit.file in ("", os.path.basename(place.file(name))) else None
        )
        if not limit and place.kind != "instructions":
            continue
        try:
            data = place.read(name).data
        except (UnreadableError, OSError):
            continue
        if limit and (excess := _excess(limit, data)):
            say(name, f"loads only the first {excess} of {{file}}; shorten it")
        if name == MAIN and provider.id in place.readers and not _follows(run, provider, place, data):
            say(name, "cannot follow the @imports in {file}")


def _excess(limit: Limit, data: bytes) -> str:
    if limit.lines and len(data.splitlines()) > limit.lines:
        return f"{limit.lines} lines"
    size = len(data) if limit.unit == "bytes" else len(data.decode(errors="replace"))
    return f"{limit.size:,} {limit.unit}" if limit.size and size > limit.size else ""


def _follows(run: Run, provider: Agent, place: Place, data: bytes) -> bool:
    text = data.decode(errors="replace")
    paths = imports(text)
    if not paths or (provider.follows_imports and place.tree):
        return True
    folders = [each for each in run.places if isinstance(each, ImportsPlace) and each.main == place.path]
    inside = sum(len(folder.names_imported(text, os.path.dirname(place.path))) for folder in folders)
    # Only Claude Code follows an import out of its own folder.
    return provider.follows_imports and (inside == len(paths) or provider.id == "claude-code")


def _not_carried(run: Run, place: Place) -> None:
    assert place.tree
    loose = {
        place.file(place.unit(name)) if place.kind == "skill" else place.file(name)
        for name in place.entries
        if place.tree.state(place.file(name)) == git.LOOSE and place.tree.in_git(place, name)
    }
    for path in sorted(loose):
        advice = "commit it, or add it to .gitignore for memsync to carry"
        run.report.note(f"{run.paths.show(path)} is neither tracked nor ignored: {advice}", standing=True)
