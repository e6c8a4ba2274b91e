"""A settings file on this device: what stays, what is masked, and the scripts that its commands need."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from itertools import chain
from typing import Any

from memsync.agents.settings.keys import Form
from memsync.agents.settings.tables import TABLES
from memsync.errors import LacksSecretError, UnwritableError
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.places import private
from memsync.places.added.named import carry, is_here_or_coming
from memsync.places.added.paths import FILE, name_of
from memsync.places.added.refusals import Refusals
from memsync.places.base import Reading
from memsync.places.bind import bind
from memsync.places.entries import EntriesPlace
from memsync.places.projects.newcomers import Newcomers
from memsync.places.restrictions.ours import ClausesIn
from memsync.places.settings import needs, scripts
from memsync.places.settings.file import (
    BOUND,
    INVALID,
    UNKNOWN,
    UNSAFE,
    Entry,
    SettingsFile,
    member_text,
)
from memsync.places.settings.names import dotted
from memsync.places.settings.version import Installed
from memsync.places.skills import SKILL_FILE
from memsync.places.values.advice import secrets_command
from memsync.places.versions import owner_test
from memsync.redact.servers import mask_server, unmask_server
from memsync.reports import Note
from memsync.store.slots import Values
from memsync.system.environment import is_within
from memsync.system.stamp_log import StampLog
from memsync.wording import first_few

_SECRET, _PRIVATE = "it holds a secret", "it is marked private"
_ANOTHERS = "it travels with its server or skill"
_A_PROVIDERS = "only this device's own provider may know it"
_RESOLVED = "the agent has put a variable's value into it"


class Keeper:
    def __init__(self, place: EntriesPlace, stamps: StampLog, awaiting: str, installed: Installed) -> None:
        self._place, self._store, self._home = place, place.store, place.home
        self._stamps, self._awaiting = stamps, awaiting
        self.needed: set[str] = set()  # the files that what is about to be written needs
        self._runs: dict[str, list[str]] = {}  # each entry's scripts, once that is written
        homes = dict.fromkeys((place.home.paths.home, os.path.normpath(place.home.environment.home)))
        folders = [
            *([("project", place.tree.root)] if place.tree else ()),
            *(("home", each) for each in homes),
        ]
        extra = place.home.config.get("settings", {}).get(place.provider, ())
        self._table, self._installed = TABLES[place.row.dialect], installed
        self.file = SettingsFile(
            place.document,
            place.row.pointer[0],
            self._table,
            extra,
            folders,
            ClausesIn(place.store.state, place.path),
        )

    def scan(self) -> None:
        place, file = self._place, self.file
        told = {name: why for name, why in file.staying.items() if why in (INVALID, UNSAFE)}
        self._runs = {
            name: self._here(self._scripts(entry))
            for name, entry in file.entries.items()
            if entry.setting.runs
        }
        self.note_scripts()
        for name, entry in list(file.entries.items()):
            if self.is_anothers(entry):
                file.staying[name] = _ANOTHERS
                del file.entries[name]
            elif why := self._why_it_stays(name, entry):
                file.staying[name] = told[f"/{dotted(entry.path)}"] = why
                del file.entries[name]
        self._set_aside_resolved()
        place.entries = dict.fromkeys(file.entries, "")
        place.secret = {name for name, why in file.staying.items() if why == _SECRET}
        place.blocked |= {name for name in place.slots if name not in file.entries and not file.is_gone(name)}
        place.blocked |= {name for name, why in file.staying.items() if why not in (UNKNOWN, BOUND)}
        for why in dict.fromkeys(told.values()) if place.active else ():
            # Of a member, only its list is named: nothing has masked it.
            keys = list(dict.fromkeys(name.split("/")[1] for name in told if told[name] == why))
            text = f"In {place.show()}, a value of {first_few(keys)} stays on this device: {why}"
            place.problems.append(Note.fact(text))
        self._await(False)

    def note_scripts(self) -> None:
        place, runs = self._place, self._runs
        needs.note_in_use(self._store, place.path, place.provider, [*chain(*runs.values())])
        named = {key: paths for name, paths in runs.items() if (key := bind(place, name).key)}
        needs.note_named(self._store, place.provider, named)

    def is_anothers(self, entry: Entry) -> bool:
        """Whether it switches a server or skill that syncs. One that is built in or a plugin's does not."""
        if not (kind := entry.setting.of):
            return False
        name, store = entry.value if entry.is_member else entry.path[-1], self._store
        item = f"{name}/{SKILL_FILE}" if kind == "skill" else name
        keys = (Key(scope, kind, item) for scope, each in store.items.collections() if each == kind)
        tiers = ("global", "agent", *(("project", "checkout") if self._place.tree else ()))
        return any(key in store.items for key in keys if key.scope.startswith(tiers))

    def _set_aside_resolved(self) -> None:
        """A member into which the agent has put a variable's value is not new, and ends no other."""
        place, file = self._place, self.file
        gone = [slot for name, slot in place.slots.items() if name not in file.entries]
        for slot in gone if place.row.resolves else ():
            before = self._store.content(slot.key, slot.base).fields.get("value")
            for name in file.entries.keys() - place.slots.keys():
                if place.keeps_local(before, file.entries[name].value):
                    file.staying[name] = file.staying[slot.name] = _RESOLVED
                    del file.entries[name]

    def _why_it_stays(self, name: str, entry: Entry) -> str:
        document, path = self._place.document, entry.path
        if document.marked_entries(path[:-1]) & {path[-1], *entry.setting.joins}:
            return _PRIVATE
        if entry.setting.is_bound(entry.value, document.table):
            return _A_PROVIDERS
        if private.may_hold_span(str(entry.fields)) and private.private_settings(name, entry.fields):
            return _PRIVATE
        # A member's text is its name, which cannot be masked.
        if entry.is_member and name not in self._place.slots:
            finder, texts = self._store.finder, {"value": member_text(entry)}
            return _SECRET if finder.find(name) or mask_server("", texts, finder, {}, {})[1] else ""
        return ""

    def masked(
        self, name: str, key: Key | None, fields: dict[str, Any], values: Values, before: Content
    ) -> Reading:
        place, entry = self._place, self.file.entries.get(name)
        if entry and entry.setting.form is Form.SET:
            masked, values = fields, {}
        else:
            owns = owner_test(place, name, key)
            masked, values = mask_server(
                place.provider, fields, self._store.finder, values, before.fields, owns=owns
            )
        return Reading(Content(masked | ({"_at": list(entry.at)} if entry and entry.at else {})), values)

    def unmasked(self, key: Key | None, content: Content, values: Values) -> dict[str, Any]:
        fields, lacking = unmask_server(content.fields, values)
        if lacking and key:  # the agent would take a reference for the value itself
            self._await(True)
            command = secrets_command(self._store, "set", key, lacking[0])
            raise LacksSecretError(f"it lacks the secret {lacking[0]}", command)
        return fields

    def put(self, name: str, fields: dict[str, Any] | None) -> None:
        entry = None if fields is None else self.file.entry(name, fields)
        if entry and (why := self.why_not_here(entry)):
            raise UnwritableError(why)
        self.file.put(name, entry)
        if not entry:
            self._runs.pop(name, None)
        elif entry.setting.runs:
            self._runs[name] = self._here(self._scripts(entry))
        self.needed.update(self._needs(entry) if entry else ())

    def why_too_new(self, entry: Entry) -> str:
        return self._installed.why_too_old(self._table.since(entry.path, entry.value))

    def why_not_here(self, entry: Entry) -> str:
        """A hook whose script is missing can block every prompt."""
        if why := self.why_too_new(entry):
            self._await(True)
            return why
        paths = self._needs(entry)
        for path in paths:
            is_folder = any(other != path and is_within(other, path) for other in paths)
            if not (is_folder or is_here_or_coming(self._home, self._store, path)):
                self._stamps.add(path, group=self._place.scan_group)
                self._await(True)
                return f"it needs {self._home.paths.show(path)}, which is not on this device"
        programs, search = entry.setting.programs(entry.value), self._home.environment.get("PATH", os.defpath)
        if programs and not any(shutil.which(each, path=search) for each in programs):
            self._await(True)
            self._stamps.programs.update(programs)
            return f"it needs {' or '.join(programs)}, which is not on this device"
        if entry.setting.runs:
            here, there = (scripts.commands_in(each) for each in (self.file.native(entry.value), entry.value))
            if list(map(len, here)) != list(map(len, there)):
                return "the home's path needs quotes here; put them around it where the command was written"
        return ""

    def loosens(self, old: Entry | None, new: Entry | None) -> bool:
        before, after = old and old.value, new and new.value
        if not (subject := new or old) or repr(before) == repr(after):
            return False
        setting = subject.setting
        if setting.loosens(before, after) or setting.overrules(before, after, self._place.document.table):
            return True
        texts = [str(after), *self._texts(subject).values()] if new and setting.approves else []
        return any(re.search(setting.approves, text) for text in texts)

    def _await(self, awaits: bool) -> None:
        before = set(self._store.state.get(self._awaiting, ()))
        if (self._place.id in before) != awaits:
            self._store.state.set(self._awaiting, sorted(before ^ {self._place.id}))

    def _scripts(self, entry: Entry) -> list[str]:
        commands = scripts.commands_in(entry.value) if entry.setting.runs else []
        return [path for words in commands for path in scripts.scripts_in(words)]

    def _named(self, entry: Entry) -> list[str]:
        """What travels with it."""
        if entry.setting.reads and entry.value.endswith(".md"):
            return [scripts.anchored(entry.value)]
        return self._scripts(entry)

    def _needs(self, entry: Entry) -> list[str]:
        folder = os.path.dirname(self._place.path)
        others = [
            scripts.anchored(path) or os.path.join(folder, path) for path in entry.setting.paths(entry.value)
        ]
        return [*self._texts(entry), *self._here(others)]

    def _texts(self, entry: Entry) -> dict[str, str]:
        paths = self._here(self._scripts(entry))
        return needs.with_helpers(self._home, self._store, self._place.provider, paths)

    def _here(self, paths: Iterable[str]) -> list[str]:
        spelt = map(self.file.native, paths)
        return [os.path.normpath(path) for path in spelt if "{{" not in path and "\0" not in path]

    def carry_scripts(self) -> None:
        """Only those that no other device has named, so that nothing which arrives makes a file leave."""
        place, store = self._place, self._store
        if place.tree and not place.tree.git.git_dir:
            return  # without git, nothing tells a file that came with the folder from the user's own
        refusals = Refusals(self._home, store)
        for name, slot in place.slots.items():
            entry = self.file.entries.get(name)
            named = {path for path in self._named(entry) if path.startswith("{{home}}")} if entry else set()
            if not (named and slot.key.travels and store.is_live(slot.key)) or place.is_blocked(name):
                continue
            if Scope.parse(slot.key.scope).project in Newcomers(store).waiting:
                self._await(True)  # they leave with their project, if that does
                continue
            named -= self._named_elsewhere(slot.key)
            self._carry(self._here(sorted(named)), refusals, is_read=bool(entry and entry.setting.reads))

    def _named_elsewhere(self, key: Key) -> set[str]:
        """Under any scope, since a project's items can move to another."""
        store, named = self._store, set()
        keys = [key._replace(scope=scope) for scope, kind in store.items.collections() if kind == key.kind]
        for each in filter(store.items.__contains__, keys):
            for record in list(store.history(each).records.values()):
                if record.origin.device != store.device.id and not record.deleted:
                    with contextlib.suppress(UnwritableError):
                        named.update(
                            self._named(self.file.entry(key.name, store.content(each, [record.id]).fields))
                        )
        return named

    def _carry(self, paths: list[str], refusals: Refusals, *, is_read: bool) -> None:
        home, store = self._home, self._store
        root = home.agents.roots[self._place.provider]["root"]
        named = len(paths)
        for at, path in enumerate(paths):  # it grows by each script's helpers
            self._stamps.add(path, group=self._place.scan_group)
            try:
                text = scripts.own_text(path, home.paths.home, is_helper=at >= named or is_read)
            except OSError:
                continue
            if text and (why := carry(home, store, refusals, path)):
                self._place.problems.append(Note.fact(f"The file {home.paths.show(path)} stays: {why}"))
            elif text and not is_read and not self._has_arrived(path):
                helpers = scripts.helpers_of(path, text, home.paths.home, root, os.path.isfile)
                paths += [each for each in dict.fromkeys(helpers) if each not in paths]

    def _has_arrived(self, path: str) -> bool:
        key, store = Key(GLOBAL, FILE, name_of(self._home, path)), self._store
        records = store.history(key).records.values() if key in store.items else ()
        return any(record.origin.device != store.device.id for record in records)
