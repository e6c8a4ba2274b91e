"""Bringing the index up to date with the files of entries and with the items."""

import contextlib
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from hashlib import blake2b

from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.home import Home
from memsync.kinds import KINDS
from memsync.memory import entries, files, index, layout, profile, shelves
from memsync.memory.documents import Doc, Writer
from memsync.memory.shelves import TEAM, Shelf
from memsync.model.keys import Key, Scope
from memsync.reports.report import Report
from memsync.store.state import database_path, is_damage
from memsync.store.store import Store
from memsync.system.stamps import identity, stamp_of
from memsync.trust.purge import PurgeFilter

CLAUDE_MEM = "claude-mem"
ITEM_KINDS = tuple(name for name, kind in KINDS.items() if kind.indexed)
PRIVATE = "[private]"
_LONGEST_WAIT = 120


@contextlib.contextmanager
def current(
    home: Home, store: Store, team: Shelf | None = None, seconds: float = math.inf
) -> Iterator[tuple[sqlite3.Connection, Report]]:
    """The index, as far up to date as it gets in that time. A damaged one is made anew."""
    try:
        db, report = _refreshed(home, store, team, seconds)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise MemsyncError(f"{home.paths.show(index.path_of(home.paths))}: {error}") from error
        index.discard(home.paths)
        db, report = _refreshed(home, store, team, seconds)
    try:
        with contextlib.closing(db):
            yield db, report
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        index.discard(home.paths)
        raise MemsyncError("the search index was damaged; run the command again to rebuild it") from error


def _refreshed(
    home: Home, store: Store, team: Shelf | None, seconds: float
) -> tuple[sqlite3.Connection, Report]:
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.ExitStack() as stack:
            db = stack.enter_context(
                contextlib.closing(index.connect(home.paths, min(seconds, _LONGEST_WAIT)))
            )
            db.execute("BEGIN IMMEDIATE")
            refresh = _Refresh(home, store, db, deadline)
            if refresh.masks_hold():
                refresh.all(team)
                db.execute("COMMIT")
                stack.pop_all()
                return db, refresh.report
        index.discard(home.paths)


def _mark(*parts: str) -> int:
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=7).digest())


class _Refresh:
    def __init__(self, home: Home, store: Store, db: sqlite3.Connection, deadline: float) -> None:
        self.report = Report()
        self._home = home
        self._store = store
        self._db = db
        self._deadline = deadline
        self._writer = Writer(db)
        self._purged = PurgeFilter(store)

    def masks_hold(self) -> bool:
        """Whether what is indexed would still be masked and filed as it was."""
        store, db = self._store, self._db
        choices = [
            store.choices.named("allow"),
            store.choices.named("alias"),
            store.choices.named("alias", "kept"),
        ]
        rules = _mark(
            ascii([self._home.config.get("secrets.patterns"), [sorted(each.items()) for each in choices]])
        )
        if index.get(db, "rules", rules) != rules:
            return False
        index.put(db, "rules", rules)
        values = {_mark(value): value for _, value in store.slots.all_values()}
        if new := values.keys() - index.get(db, "secrets", set()):
            from memsync.redact.find import KnownValues

            known = KnownValues(values[mark] for mark in new)
            rows = db.execute("SELECT topic || ' ' || text FROM docs")
            while some := rows.fetchmany(5000):
                if any(known.spans("\n".join(text for (text,) in some))):
                    rows.close()
                    return False
            index.put(db, "secrets", set(values))
        return True

    def all(self, team: Shelf | None) -> None:
        change = layout.last_change(self._home.paths)
        # The journal and the newest entries come first, as the briefing needs them most.
        done = self._files(team) and self._items()
        self._writer.flush()
        index.put(self._db, "change", change if done else None)
        index.put(self._db, "briefing", profile.for_briefings(self._home, self._store))

    def _shelves(self, team: Shelf | None) -> list[Shelf]:
        teams = {shelf.folder: shelf for shelf in (Shelf(*each) for each in index.get(self._db, "teams", ()))}
        for root, known in self._store.state.get("checkouts", {}).items():
            shelf = shelves.team_shelf(root, known["id"])
            teams[shelf.folder] = shelf
        teams |= {team.folder: team} if team else {}
        present = [shelf for shelf in teams.values() if shelf.owner and os.path.isdir(shelf.folder)]
        index.put(self._db, "teams", [tuple(shelf) for shelf in present])
        return [*shelves.on_disk(self._home.paths), *present]

    def _files(self, team: Shelf | None) -> bool:
        stamps = dict(self._db.execute("SELECT name, stamp FROM sources WHERE stamp IS NOT NULL"))
        due = []
        for shelf in self._shelves(team):
            for path in shelf.files():
                stamp = stamp_of(path)
                stamp = stamp and f"{stamp} {shelf.owner}"
                if stamps.pop(path, None) != stamp or not stamp:
                    due.append((shelf.kind == layout.JOURNAL, stamp or "new", path, shelf, stamp))
        for path in stamps:
            self._writer.drop(path)
        for *_, path, shelf, stamp in sorted(due, reverse=True):
            if time.monotonic() > self._deadline:
                return False
            try:
                path.encode()
                self._file(shelf, path, stamp)
            except UnicodeEncodeError:
                self.report.note(f"A file in {shelf.folder} is skipped: its name is not UTF-8")
            except (UnreadableError, OSError) as error:
                self.report.note(f"{self._home.paths.show(path)} is skipped: {cause(error)}")
        return True

    def _file(self, shelf: Shelf, path: str, stamp: str) -> None:
        from memsync.formats.text import decode
        from memsync.places.files import MAX_MARKDOWN_BYTES, read_file

        if shelf.tier != TEAM and self._purged.bans(shelf.key(path)):
            self._writer.update(path, stamp, (), lambda marks: ())
            return
        data, status, _ = read_file(path, MAX_MARKDOWN_BYTES)
        text = decode(data)[0]
        if self._purged.values_in(text.encode()):  # a purge leaves the file as it is
            text = self._purged.masked(text)
        project = shelf.project and self._store.choices.project(shelf.project)
        tree = shelf.folder if shelf.tier == TEAM else ""
        base = Doc(shelf.kind, shelf.scope, project, tree, files.split_name(path)[0])
        spans = entries.private_spans(text)
        parts = {}
        for section in entries.sections(text, os.path.basename(path)):
            if (shown := _shown(text, section, spans)).strip() != PRIVATE:
                parts[_mark(section.id, shown, project)] = section.id, shown

        def make(marks: list[int]) -> Iterator[tuple[int, int, Doc]]:
            new = [mark for mark in marks if mark]
            masked = self._masked([base.topic, *(parts[mark][1] for mark in new)]) if marks else [""]
            named = base._replace(topic=masked[0])
            if 0 in marks:
                yield 0, 0, named._replace(kind=index.PIN)
            for mark, shown in zip(new, masked[1:], strict=True):
                entry = entries.parse(parts[mark][0], shown)
                yield mark, entry.at or int(status.st_mtime * 1000), _document(named, entry)

        pin = {0: None} if shelf.kind == layout.ENTRY and entries.is_pinned(text) else {}
        self._writer.update(path, stamp, {**pin, **parts}, make)

    def _masked(self, texts: list[str]) -> list[str]:
        from memsync.redact.mask import mask_text

        finder = self._store.finder
        if not finder.find("\n" + "\n".join(texts)):
            return texts
        if len(texts) == 1:
            return [mask_text(texts[0], finder, {}, "")[0]]
        # Each text is masked alone, so that no finding can run into the next heading.
        half = len(texts) // 2
        return self._masked(texts[:half]) + self._masked(texts[half:])

    def _items(self) -> bool:
        store, db = self._store, self._db
        path = database_path(store.paths.state)
        stamp = stamp_of(path)
        last, state, seq = index.get(db, "feed", ("", "", 0))
        born = state if stamp and stamp == last else identity(path)  # which takes longer to tell
        if (
            state != born
            or seq > store.state.db.execute("SELECT coalesce(max(seq), 0) FROM items").fetchone()[0]
        ):
            seq = 0
            for (name,) in db.execute("SELECT name FROM sources WHERE stamp IS NULL").fetchall():
                self._writer.drop(name)
        query = "SELECT seq, scope, kind, name, deleted FROM items WHERE seq > ? ORDER BY seq"
        done = True
        for its_seq, scope, kind, name, deleted in store.state.db.execute(query, (seq,)):
            if time.monotonic() > self._deadline:
                done = False
                break
            if kind in ITEM_KINDS:
                self._item(Key(scope, kind, name), deleted)
            seq = its_seq
        index.put(db, "feed", (stamp, born, seq))
        return done

    def _item(self, key: Key, deleted: bool) -> None:
        found = None if deleted else _item_document(self._home, self._store, key)
        if found:
            mark = _mark(*found[1])
            self._writer.update(str(key), None, [mark], lambda marks: [(mark, *found) for _ in marks])
        else:
            self._writer.drop(str(key))


def _shown(text: str, section: entries.Section, spans: list[tuple[int, int]]) -> str:
    """A section less its private spans, which may begin or end in another."""
    pieces: list[str] = []
    at = section.start
    for start, end in spans:
        if start < section.end and end > at:
            pieces += text[at:start], PRIVATE
            at = end
    return "".join(pieces) + text[at : section.end]


def _document(base: Doc, entry: entries.Entry) -> Doc:
    label = entry.labels.get
    kind, topic, its_type = base.kind, base.topic, label("type", "")
    if kind == layout.JOURNAL:
        kind = index.BOUNDARY if label("session") else kind
        topic, its_type = label("session") or label("task", ""), label("phase", "step")
    project = base.project or entry.project
    origin = entry.agent, label("device", "")
    return Doc(
        kind,
        base.scope,
        project,
        base.tree,
        topic,
        its_type,
        entry.id,
        *origin,
        label("status", ""),
        entry.text,
    )


def _item_document(home: Home, store: Store, key: Key) -> tuple[int, Doc] | None:
    history = store.history(key)
    if not history.heads or key == profile.RULE:
        return None
    content, scope = history.view().content, Scope.parse(key.scope)
    project, at = scope.project, 0
    if key.kind == CLAUDE_MEM:
        from memsync.claude_mem.rows import Row, document

        if not (row := document(key, content)):
            return None
        title, text, project = row
        at = Row.from_item(key.name, content.fields).epoch  # its record is only as old as its export
    else:
        fields = (content.fields.get(name) for name in ("description", "data"))
        title = scope.place if key.kind == "instructions" and scope.place else key.name
        text = "\n".join([*(field for field in fields if isinstance(field, str)), content.text]).strip()
        if scope.tier.startswith("checkout"):
            project = (
                store.state.get("checkouts", {})
                .get(home.environment.expand(scope.owner), {})
                .get("id", scope.owner)
            )
    if not text and key.kind != CLAUDE_MEM:
        return None
    head = max((history.records[each] for each in history.heads), key=lambda record: record.at)
    tier = scope.tier.replace("kept", TEAM).replace("checkout", TEAM)
    shown = f"{tier}:{scope.owner}" if tier == shelves.AGENT else tier
    origin = head.origin.provider, store.device_name(head.origin.device)
    # A note's status is the one agent that has it, where it is not mirrored.
    return at or head.at, Doc(
        key.kind,
        shown,
        project and store.choices.project(project),
        "",
        title,
        "",
        "",
        *origin,
        scope.place,
        text,
    )
