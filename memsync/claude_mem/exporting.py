"""Turning the rows that came and went on this device into records."""

from collections import Counter

import orjson

from memsync import causes
from memsync.claude_mem.accounts import Accounts
from memsync.claude_mem.database import Database
from memsync.claude_mem.index import DEFERRED, FOUND, LEAVING, UNTOLD, Index, Seen
from memsync.claude_mem.masking import Masking
from memsync.claude_mem.projects import Folders, folder_of
from memsync.claude_mem.rows import KIND, MAX_ROW_BYTES, PROMPT, WORK, Row, document
from memsync.errors import UnreadableError
from memsync.home import Home
from memsync.model.content import Content
from memsync.model.keys import Key
from memsync.places.projects import Checkout
from memsync.reports import ADDED, APPROVE, CHANGED, DELETED, OUT, REJECT, Answers, Change, Pending, Report
from memsync.store.store import Store
from memsync.sync.decide import is_mass
from memsync.sync.options import Options
from memsync.trust.purge import PurgeFilter
from memsync.wording import count


def change_of(store: Store, direction: str, action: str, key: Key, device: str) -> Change:
    return Change(direction, action, key, store.device_name(device), KIND, key.label, (KIND,))


class Exporter:
    def __init__(self, home: Home, store: Store, checkouts: list[Checkout], options: Options) -> None:
        self.report = Report()
        self.index = Index(store)
        self.folders = Folders(home, store.choices, checkouts, options.filters.project)
        self.accounts = Accounts(home, dry_run=options.dry_run)
        self._store = store
        self._options = options
        self._prompts = home.config.get("claude_mem.prompts", False)
        self._purged = PurgeFilter(store)

    def scan(self, database: Database) -> None:
        """Read the rows that are new, and mark those that are gone. Only ids and times are compared."""
        index = self.index
        with database.still():
            birth = database.birth()
            if index.notes.setdefault("birth", birth) != birth or not self._compare(database):
                self.report.news("claude-mem's database was reset or replaced, so it is filled again")
                index.notes["birth"] = birth
                index.start_over()
                self._compare(database)
            if is_told := any(map(self.accounts.is_told, index.notes.get(UNTOLD, ()))):
                del index.notes[UNTOLD]
            for group in sorted(index.row_groups):
                kind, project, status = group
                if is_told if status == UNTOLD else status == DEFERRED and self._is_sent_now(kind, project):
                    index.row_groups.remove(group)
                    for row in database.rows(kind, index.ids(*group)):
                        self._see(row)
            if not self._options.filters.project:
                for kind in database.kinds:
                    self._follow_merges(database, kind)

    def _follow_merges(self, database: Database, kind: str) -> None:
        """Once a worktree's branch is merged, claude-mem gives its rows to the repository's project."""
        index, store = self.index, self._store
        merged = database.merged(kind)
        marks, mark = index.notes.setdefault("merged", {}), [len(merged), sum(merged)]
        if marks.get(kind) == mark:
            return
        seen = index.seen(kind, merged)
        ids = [each.id for each in seen if each.project != merged[each.id] == folder_of(each.project)]
        for row in database.rows(kind, ids):
            keys = [key for name in index.names(kind, row.id) for key in index.live_keys(name)]
            if keys:
                index.see(row, row.project, FOUND, None)
            for key in keys:
                fields = store.fields(key)
                if (project := folder_of(str(fields.get("_project")))) != fields.get("_project"):
                    self._put(key, Content(fields | {"_project": project}), CHANGED)
        marks[kind] = mark

    def _compare(self, database: Database) -> bool:
        """False, with nothing done, if the database was reset or replaced since the last sync."""
        index = self.index
        marks = index.notes["marks"]
        found = []
        for kind in database.kinds:
            top, last, number = marks.get(kind, (0, 0, 0))
            first, total, top_now = last, database.count(kind), database.top(kind)
            present = database.times(kind, first)
            if total - sum(row_id > last for row_id in present) != number:
                first, present = 0, database.times(kind, 0)
            known = index.times(kind, first)
            new = sorted(present.keys() - known.keys())
            reused = any(present.get(row_id, epoch) != epoch for row_id, epoch in known.items())
            if reused or top_now < max([top, *known]) or (new and 0 < new[0] <= top):
                return False
            gone = known.keys() - present.keys()
            found.append((kind, new, gone, [top_now, max(present, default=0), total]))
        for kind, _, gone, _ in found:
            index.mark_gone(kind, gone)
        # Sizes are taken before new rows count, or those could make a mass delete look small.
        sizes = index.notes.setdefault("sizes", {})
        for project in {row.project for row in index.gone()} - sizes.keys():
            sizes[project] = index.sizes(project)
        for kind, new, _, mark in found:
            for done, row in enumerate(database.rows(kind, new), 1):
                self._options.progress("Reading claude-mem", done, len(new))
                self._see(row)
            marks[kind] = mark
        return True

    def _is_sent_now(self, kind: str, project: str) -> bool:
        asked_for = kind != PROMPT or self._prompts
        return asked_for and self.folders.is_wanted(project)

    def _see(self, row: Row) -> None:
        index, project = self.index, self.folders.project_of(row)
        status = FOUND
        name = row.name if index.knows(row.name) else index.namesake(row, unlinked=True)
        stays = name or row.foreign or row.is_sensitive or not (row.session or row.kind == WORK)
        if not stays and (may_send := self.accounts.may_send(row)) is not False:
            if not self._is_sent_now(row.kind, project):
                status = DEFERRED
            elif may_send:
                name = self.record(row, project)
            else:
                status = UNTOLD
                index.notes.setdefault(UNTOLD, {})[row.session] = True
        index.see(row, project, status, name)

    def record(self, row: Row, project: str, *, anew: bool = False) -> str | None:
        """Record a row as an item, and give its name. Only `anew` brings back an item that was deleted."""
        masking = Masking(self._store.finder)
        try:
            if row.epoch < 0 or len(orjson.dumps(row.says)) > MAX_ROW_BYTES:
                raise ValueError(f"it is over {MAX_ROW_BYTES >> 20} MiB, or from before 1970")
            masked = masking.row(row)
            masked.project = project
            key = Key(self.folders.scope(project), KIND, masked.name)
            if self._is_purged(key, masked):
                return None
            if not (self.index.live_keys if anew else self.index.knows)(key.name):
                self._put(key, masked.content)
        except (ValueError, TypeError, RecursionError) as error:
            self.report.note(
                f"claude-mem's {row.kind} {row.id} stays on this device: {error}", cause=causes.SKIPPED
            )
            return None
        if secrets := masking.secrets:
            # Remember them, since a later row may hold one with no label by which to find it.
            named = ((name, *each) for name in secrets for each in enumerate(sorted(secrets[name])))
            self._store.slots.remember(
                key, {f"{name}_{at}" if at else name: value for name, at, value in named}
            )
            if key.travels:
                self.report.masked[key.label] = list(secrets)
        return key.name

    def _is_purged(self, key: Key, row: Row) -> bool:
        """A purged row stays in the database, and may have been purged under an earlier name or scope."""
        if not self._purged:
            return False
        names = {key.name, *self.index.names(row.kind, row.id)}
        names |= {row.in_session(session).name for session in row.earlier_sessions}
        scopes = {key.scope, *(scope for scope, _ in self.index.item_groups)}
        scopes |= {self.folders.scope(project) for _, project, _ in self.index.row_groups}
        return any(self._purged.bans(Key(scope, KIND, name)) for scope in scopes for name in names)

    def _put(self, key: Key, content: Content, action: str = ADDED) -> None:
        self._store.put(key, content, KIND)
        self._note(key, action)

    def _delete(self, key: Key) -> None:
        self._store.delete(key, provider=KIND)
        self._note(key, DELETED)

    def _note(self, key: Key, action: str) -> None:
        self.index.catch_up()
        if key.travels:
            self.report.changes.append(change_of(self._store, OUT, action, key, self._store.device.id))

    def withholds(self, key: Key) -> bool:
        """A row may have been recorded before there was a second account, and not have left yet."""
        if not self.accounts.are_several or self._store.is_published(key):
            return False
        try:
            row = self.index.row_of(key)
        except UnreadableError:  # it is deleted, but its history has its text
            return True
        may_send = self.accounts.may_send(row)
        # Other devices lose the original of a row that is refiled, so they need the copy.
        return not row.earlier_sessions if may_send is None else not may_send

    def release(self) -> None:
        """Send the rows of a project that is no longer kept local."""
        index, folders = self.index, self.folders
        for scope, project in sorted(index.item_groups):
            if not (Key(scope, KIND, "").travels or folders.is_kept(project)) and folders.is_wanted(project):
                for key in index.keys_in(scope, project):
                    self._put(key._replace(scope=folders.scope(project)), Content(self._store.fields(key)))
                    self._delete(key)
                index.item_groups.remove((scope, project))

    def record_deletes(self, answers: Answers) -> None:
        by_project: dict[str, list[Seen]] = {}
        for row in self.index.gone():
            if row.status == LEAVING or not self._lost_keys(row):
                self.index.forget(row.kind, row.id)
            elif self.folders.is_wanted(row.project):
                by_project.setdefault(row.project, []).append(row)
        for project, rows in by_project.items():
            choice = self._choice(project, rows, answers)
            if choice == APPROVE:
                self.spread(rows)
            elif choice == REJECT:
                for row in rows:
                    self.index.forget(row.kind, row.id)
        sizes = self.index.notes["sizes"]
        for project in sizes.keys() - {row.project for row in self.index.gone()}:
            del sizes[project]

    def spread(self, rows: list[Seen]) -> None:
        """Delete the items of these vanished rows on every device."""
        for row in rows:
            for key in self._lost_keys(row):
                self._delete(key)
            self.index.forget(row.kind, row.id)

    def _lost_keys(self, row: Seen) -> list[Key]:
        index = self.index
        names = [name for name in index.names(row.kind, row.id) if not index.holders(name)]
        return [key for name in names for key in index.live_keys(name)]

    def _choice(self, project: str, rows: list[Seen], answers: Answers) -> str | None:
        lost = Counter(row.kind for row in rows)
        sizes = Counter(self.index.notes["sizes"][project]) | lost
        total = sum(sizes.values())
        # A project often has a single summary, so one kind's last row or two are an ordinary delete.
        emptied = any(lost[kind] > 2 and is_mass(lost[kind], size) for kind, size in sizes.items())
        if not emptied and not is_mass(len(rows), total):
            return APPROVE
        keys = sorted(key for row in rows for key in self._lost_keys(row))

        def detail(show_secrets: bool) -> str:
            documents = (document(key, Content(self._store.fields(key))) for key in keys)
            return "".join(f"{each[0]}\n" for each in documents if each)

        summary = f"{len(rows)} of {count(total, 'row')} of {project} vanished from claude-mem"
        options = {APPROVE: "deleted everywhere", REJECT: "brought back"}
        return self.report.ask(Pending("delete", None, summary, options, keys, detail), answers)
