"""What an agent lacks, cannot express or will not load."""

import os

from memsync.errors import UnreadableError
from memsync.formats.imports import imports
from memsync.local import git
from memsync.model.keys import MAIN
from memsync.providers.table import Limit, Provider, Row
from memsync.sync.places.base import Place
from memsync.sync.places.bodies import LACKS
from memsync.sync.places.find import expand
from memsync.sync.places.imported import ImportsPlace
from memsync.sync.run import Run


def survey(run: Run, places: list[Place]) -> None:
    """A sync looks only where something changed; `status` looks everywhere."""
    changed = {change.path for change in run.report.changes}
    for place in places:
        for name, slot in place.slots.items():
            for note in slot.notes:
                _left_out(run, place, name, note)
        names = (
            [
                name
                for name in {*place.entries, *place.slots}
                if run.options.survey or place.file(name) in changed
            ]
            if run.options.survey or changed
            else []
        )
        if not names:
            continue
        for agent, row in place.rows.items():
            _not_loaded(run, run.agents.known[agent], row, place, sorted(names))
        if run.options.survey and place.tree and place.tree.git.git_dir and not place.tree.config:
            _not_carried(run, place)
    for name in run.agents.moved():
        run.report.note(
            f"{name} differs from what it was at setup, and memsync keeps to that", "memsync setup"
        )


def _left_out(run: Run, place: Place, name: str, note: str) -> None:
    if not note.startswith(LACKS):
        run.report.note(f"{place.show(name)}: {note}", standing=True)
    elif place.kind == "server":
        variable = note.removeprefix(LACKS)
        text = f"{place.show(name)} {note}; set the variable {variable}, or give the value"
        run.report.note(text, f"memsync secrets set {variable}", standing=True)
    else:
        run.report.note(
            f"{place.show(name)} {note}", f"memsync secrets set {note.removeprefix(LACKS)}", standing=True
        )


def _not_loaded(run: Run, provider: Provider, row: Row, place: Place, names: list[str]) -> None:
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


def _follows(run: Run, provider: Provider, place: Place, data: bytes) -> bool:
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
