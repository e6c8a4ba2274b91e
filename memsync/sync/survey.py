"""What an agent lacks, cannot express or will not load."""

import contextlib
import os

from memsync import causes
from memsync.agents.lookup import expand
from memsync.agents.table import Agent, Limit, Row
from memsync.errors import UnreadableError
from memsync.fast.snapshot import about_moved, moved
from memsync.formats.imports import imports
from memsync.formats.servers.writing import STAYS_ENABLED
from memsync.git import checkout as git
from memsync.home import Home
from memsync.model.keys import MAIN, Key
from memsync.places.base import Place
from memsync.places.bind import in_git
from memsync.places.bodies import LACKS
from memsync.places.instructions.files import gets_blocks
from memsync.places.staying import tell_what_stays
from memsync.places.values.advice import is_exposed, lacked_by, tell_lacking, tell_of_values
from memsync.reports import FACT, WARNING, Report
from memsync.store.slots import Slot
from memsync.store.store import Store


def survey(home: Home, store: Store, places: list[Place], changed: set[str] | None) -> Report:
    """A sync looks only at the files that have `changed`. With None, as for `status`, it looks at all."""
    report, places = Report(), [place for place in places if place.is_usable]
    _left_out(store, places, report)
    _unknown_names(home, store, report)
    for place in places:
        tell_what_stays(store, place, report)
        tell_of_values(store, place, report)
        if place.tree:
            _parted_by_git(store, place, report)
        names = {*place.entries, *place.slots}
        if changed is not None:
            names = {name for name in names if changed and place.file(name) in changed}
        for agent, row in place.rows.items() if names else ():
            _not_loaded(home.agents.known[agent], row, place, sorted(names), report)
        if changed is None and place.tree and place.tree.git.git_dir and not place.tree.config:
            _not_carried(place, report)
    for name in moved(home.agents.as_set_up(), home.environment, home.spaces.accounts):
        report.note(*about_moved(name))
    return report


def _left_out(store: Store, places: list[Place], report: Report) -> None:
    """One line for each cause, with the agents that it concerns. All that a unit lacks is one cause."""
    lost: dict[tuple[Key, str], list[str]] = {}
    lacking: dict[tuple[Key, str], list[tuple[Place, Slot]]] = {}
    for place in places:
        for slot in place.slots.values():
            for note in slot.notes:
                if not note.startswith(LACKS):
                    lost.setdefault((slot.key, note), []).extend(place.agents)
            if lacked_by(slot):
                exposed = place.show(place.unit(slot.name)) if is_exposed(place, slot) else ""
                lacking.setdefault((slot.key.whole, exposed), []).append((place, slot))
    for (key, note), agents in lost.items():
        level = WARNING if note == STAYS_ENABLED else FACT
        report.note(f"{key.label} in {', '.join(dict.fromkeys(agents))}: {note}", standing=True, level=level)
    for (_, exposed), copies in lacking.items():
        tell_lacking(store, copies, exposed, report)


def _unknown_names(home: Home, store: Store, report: Report) -> None:
    """A mistyped name in `[keep]` would keep an item from everyone, in silence."""
    devices = {store.device.name, *(folder.get("name") for folder in store.folders.values())}
    for item, rule in store.choices.table("keep").items():
        unknown = [name for name in rule.get("devices", ()) if name not in devices]
        unknown += [name for name in rule.get("agents", ()) if name not in home.agents.known]
        if unknown:
            text = f"{item} is kept to {', '.join(unknown)}, which is not known here"
            report.note(f"{text}; correct that under [keep] in the config", standing=True)


def _parted_by_git(store: Store, place: Place, report: Report) -> None:
    """What git does to a file is never spread, so it can leave copies that differ."""
    assert place.tree
    if place.tree.config and place.tree.escapes(place.path):
        report.fact(f"{place.show()} is left alone: it is a link out of the project")
    for name, slot in place.slots.items():
        is_removed = not slot.digest and not slot.key.travels
        if is_removed and any(each.digest for each in store.slots.holding(slot.key)):
            text = f"git has removed {place.show(place.unit(name))}; its mirrors stay until you delete them"
            report.news(text, standing=True)
        elif slot.tracked and slot.key.travels and name in place.entries and store.is_live(slot.key):
            with contextlib.suppress(UnreadableError, OSError):
                _stranded(store, place, slot, report)


def _stranded(store: Store, place: Place, slot: Slot, report: Report) -> None:
    """Lines that memsync carried, but that missed the commit with which git took the file over."""
    carried, raw = store.content(slot.key), place.read(slot.name)
    own = set(store.content(slot.key, slot.base).text.split("\n"))
    here = set(place.decode(slot.name, raw, slot.values, carried).content.text.split("\n"))
    # A line that this slot knew and then lost in its own checkout may have been deleted on purpose.
    lacking = [line for line in carried.text.split("\n") if line not in here and line not in own]
    if lacking:
        lines = " | ".join(lacking)[:400]
        text = f"{place.show(slot.name)} is git's now, and lacks what was added elsewhere: {lines}"
        report.note(f"{text}. Add what you want to keep", standing=True)


def _not_loaded(agent: Agent, row: Row, place: Place, names: list[str], report: Report) -> None:
    def say(name: str, text: str) -> None:
        report.fact(f"{agent.title} {text.format(file=place.show(name))}")

    if not row.loads:
        if not row.app:
            say(names[0] if row.name else "", "is not known to read {file}")
        return
    folders = {**place.home.agents.roots[agent.id], **({"project": place.tree.root} if place.tree else {})}
    if agent.id in place.readers:
        for other in filter(os.path.exists, (expand(each, folders) for each in row.unless)):
            text = f"{agent.title} reads {place.home.paths.show(other)} instead of {place.show()}"
            report.fact(text)
    for name in names if row.limit or place.kind == "instructions" else ():
        file = os.path.basename(place.file(name))
        limit = row.limit if row.limit and row.limit.file in ("", file) else None
        if not limit and place.kind != "instructions":
            continue
        try:
            data = place.read(name).data
        except (UnreadableError, OSError):
            continue
        if limit and (excess := _excess(limit, data)):
            text = f"{agent.title} loads only the first {excess} of {place.show(name)}; shorten it"
            report.note(text, standing=True, cause=causes.TOO_LONG)
        if name == MAIN and agent.id in place.readers and not _follows(agent, place, data):
            say(name, "cannot follow the @imports in {file}")


def _excess(limit: Limit, data: bytes) -> str:
    if limit.lines and len(data.splitlines()) > limit.lines:
        return f"{limit.lines} lines"
    size = len(data) if limit.unit == "bytes" else len(data.decode(errors="replace"))
    return f"{limit.size:,} {limit.unit}" if limit.size and size > limit.size else ""


def _follows(agent: Agent, place: Place, data: bytes) -> bool:
    """Whether it gets the imported text, by itself or in blocks."""
    return agent.follows_imports or gets_blocks(place) or not imports(data.decode(errors="replace"))


def _not_carried(place: Place, report: Report) -> None:
    assert place.tree
    loose = {
        place.file(place.unit(name))
        for name in place.entries
        if place.tree.state(place.file(name)) == git.LOOSE and in_git(place, place.tree, name)
    }
    for path in sorted(loose):
        advice = "commit it, or add it to .gitignore for memsync to carry"
        report.fact(f"{place.home.paths.show(path)} is neither tracked nor ignored: {advice}")
