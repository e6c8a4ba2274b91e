"""Purging from the default space's remote what has moved to a named space, with the projects' names."""

import contextlib
import os
from collections.abc import Iterator

from memsync.errors import MemsyncError
from memsync.fast.index import ENTRY
from memsync.home import Home
from memsync.memory import entries, layout
from memsync.memory.moving.claimed import Claimed
from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.redact.purged import Rule, rule_for_value
from memsync.reports import URGENT, Report
from memsync.store.store import Store, opened
from memsync.trust import leftovers, purge

COMMAND = "memsync purge --moved"
_OFFERED = "claimed and published"  # in the state: what it was worked out from, and the projects


class Published:
    """What the default space's remote has of the projects that this device's named spaces claim."""

    def __init__(self, home: Home, store: Store) -> None:
        self._home, self._store = home, store
        self._claimed = claimed = Claimed(home, store)
        found = (each for space in home.spaces.projects for each in claimed.items(space).items())
        self._items = {key: project for key, project in found if store.is_published(key)}
        self._entries = list(self._in_shared_topics())
        self.projects = sorted({*self._items.values(), *(project for project, _, _ in self._entries)})

    def _in_shared_topics(self) -> Iterator[tuple[str, Record, str]]:
        """Each version of an entry that was saved in such a project, with the record that wrote it."""
        store = self._store
        shared = [at for at in store.items.collections() if at[1] == ENTRY and not Scope.parse(at[0]).project]
        for key in (Key(*at, name) for at in shared for name in store.collection(*at)):
            for record in map(store.record, store.holders_of(key).keys() - store.unshared(key)):
                text = "".join(add.text for run in record.added for add in run)
                for each in entries.sections(text, key.name):
                    section = text[each.start : each.end]
                    project = entries.parse(each.id, section).project
                    if self._claimed.space(project) in self._home.spaces.projects:
                        yield project, record, section

    def check_moved(self) -> None:
        """Raise unless the named spaces' remotes have all of it."""
        home, store = self._home, self._store
        for space in sorted(set(map(self._claimed.space, self.projects))):
            keys = [key for key, project in self._items.items() if self._claimed.space(project) == space]
            with opened(Home(home.environment, home.paths.of(space), home.spaces.configs[space])) as new:
                ids = {each for key in keys for each in store.holders_of(key).keys() - store.unshared(key)}
                owed = (key for key in new.unpublished() if key in keys or key.kind == ENTRY)
                is_behind = not all(map(new.has, ids)) or any(owed)
            if is_behind or any(self._is_left(record, section) for _, record, section in self._entries):
                raise MemsyncError(
                    f"the remote of the space {space} does not have all of it yet, so nothing is purged; "
                    f"run `memsync sync --space {space}` first"
                )
        waiting = (Scope.parse(Key.parse(key).scope).project for _, key, _ in store.held.waiting())
        if set(waiting).intersection(self.projects):
            raise MemsyncError("some of it waits for approval, and has not moved; see `memsync status`")

    def _is_left(self, record: Record, section: str) -> bool:
        key = Key.parse(record.key)
        return self._store.is_live(key) and section.partition("\n")[0] in self._store.content(key).text

    def rules(self) -> list[Rule]:
        """A scope's spelling is purged as a value, so one rule takes all its items, in any release."""
        scopes = {
            key.scope: project for key, project in self._items.items() if Scope.parse(key.scope).project
        }
        found = [(rule_for_value(f"{scope}/"), project) for scope, project in scopes.items()]
        found += [
            (purge.rule_for_item(key), at) for key, at in self._items.items() if key.scope not in scopes
        ]
        rules = [purge.for_project(rule, project) for rule, project in found]
        gone: dict[str, set[str]] = {}
        for _, record, section in self._entries:
            key = Key.parse(record.key)
            standing = self._store.content(key).text.splitlines() if self._store.is_live(key) else ()
            gone.setdefault(record.id, set()).update(set(section.splitlines()).difference(standing, [""]))
        return rules + [purge.rule_for_lines(record, lines) for record, lines in gone.items()]


def offer(home: Home, store: Store) -> Report:
    """Looking through the topics is slow, so only a new claim, a purge or a claimed item starts it again."""
    claimed, report = Claimed(home, store), Report()
    items = sum(len(claimed.items(space)) for space in home.spaces.projects)
    mark = [home.spaces.projects, len(purge.rules_of(store)), items]
    then, projects = store.state.get(_OFFERED, [None, []])
    if mark != then:
        projects = Published(home, store).projects
        store.state.set(_OFFERED, [mark, projects])
    if projects:
        text = f"The default space's remote still has {', '.join(projects)}, which another space claims now"
        report.note(
            f"{text}. To remove that, with its name and history", COMMAND, standing=True, level=URGENT
        )
    return report


def remove_copies(home: Home, store: Store) -> None:
    """After such a purge: the shared topics' backups, and entries of a project never cloned here."""
    cut = [rule["record"] for rule in purge.rules_of(store) if store.has(rule.get("record", ""))]
    leftovers.clear(home.paths, store.purged, {store.record(each).key for each in cut})
    known = store.state.get("checkouts", {}).values()
    cloned = {store.choices.project(each["id"]) for each in known} | {each["id"] for each in known}
    for collection in list(layout.on_disk(home.paths)):
        project = collection.project
        if (
            collection.tier == layout.LOCAL
            and project not in cloned
            and purge.salts_of_projects(store, [project])
        ):
            for path in collection.files():
                os.remove(path)
            with contextlib.suppress(OSError):
                os.removedirs(collection.folder)
