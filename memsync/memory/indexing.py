"""Bringing the index up to date with the files of entries and with the items."""

import contextlib
import math
import os
import sqlite3
import time
from collections.abc import Iterator

from memsync import causes
from memsync.claude_mem import rows
from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.fast import index
from memsync.fast.index import ENTRY, JOURNAL, WORKSPACE
from memsync.formats import front_matter
from memsync.formats.text import MAX_MARKDOWN_BYTES, decode
from memsync.home import Home
from memsync.kinds import KINDS
from memsync.memory import entries, files, layout, profile
from memsync.memory.documents import Doc, Writer, mark_of
from memsync.memory.here import Here
from memsync.memory.layout import TEAM, Collection
from memsync.memory.outline import outline
from memsync.model.content import DATA
from memsync.model.keys import Key, Scope
from memsync.model.times import edited_at
from memsync.places.projects.kept import stays_here
from memsync.places.projects.spaces import is_foreign, noted, space_of, space_of_names
from memsync.redact.placeholders import replace_spans
from memsync.reports import Report
from memsync.store.state import is_damage
from memsync.store.store import Store
from memsync.system.stamps import identity, stamp_of
from memsync.system.writes import read_if_there
from memsync.trust.purge import PurgeFilter

ITEM_KINDS = tuple(name for name, kind in KINDS.items() if kind.indexed)
PRIVATE = "[private]"
_LONGEST_WAIT = 120


@contextlib.contextmanager
def current(
    here: Here, team: Collection | None = None, seconds: float = math.inf, *, agents: bool = False
) -> Iterator[sqlite3.Connection]:
    """The index, as far up to date as it gets in that time. A damaged one is made anew.

    With `agents`, it also looks again at which agents are installed, which a briefing for one depends on.
    """
    try:
        db = _refreshed(here, team, seconds, agents)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise MemsyncError(f"{here.paths.show(here.paths.index)}: {error}") from error
        index.discard(here.paths)
        db = _refreshed(here, team, seconds, agents)
    try:
        with contextlib.closing(db):
            yield db
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        index.discard(here.paths)
        raise MemsyncError("the search index was damaged; run the command again to rebuild it") from error


def clear_vectors(here: Here) -> None:
    """For a command that removes text, which should not have to wait for a sync."""
    if os.path.exists(here.paths.vectors):
        with current(here, here.team):
            pass


def _refreshed(here: Here, team: Collection | None, seconds: float, agents: bool) -> sqlite3.Connection:
    deadline = time.monotonic() + seconds
    while True:
        db = index.connect(here.paths, min(seconds, _LONGEST_WAIT))
        with contextlib.ExitStack() as stack:
            stack.callback(db.close)
            db.execute("BEGIN IMMEDIATE")
            refresh = _Refresh(here.home, here.store, db, deadline)
            if refresh.masks_hold():
                here.report.add(refresh.all(team, agents))
                db.execute("COMMIT")
                stack.pop_all()
                return db
        index.discard(here.paths)
        index.discard_vectors(here.paths)


class _Refresh:
    def __init__(self, home: Home, store: Store, db: sqlite3.Connection, deadline: float) -> None:
        self._report = Report()
        self._home = home
        self._store = store
        self._db = db
        self._deadline = deadline
        self._writer = Writer(db)
        self._purged = PurgeFilter(store)
        self._claimed = _claimed(home, store)
        self._superseded = _superseded(home, store)

    def masks_hold(self) -> bool:
        """Whether what is indexed would still be masked and filed as it was."""
        store, db = self._store, self._db
        named = store.choices.named
        choices = [sorted(each.items()) for each in (named("allow"), named("alias"), named("alias", "kept"))]
        rules = mark_of(ascii([self._home.config.get("secrets.patterns"), choices, *sorted(self._claimed)]))
        if index.get(db, "rules", rules) != rules:
            return False
        index.put(db, "rules", rules)
        values = {mark_of(value): value for _, value in store.slots.all_values()}
        if new := values.keys() - index.get(db, "secrets", set()):
            from memsync.redact.find import KnownValues  # loads re2

            known = KnownValues(values[mark] for mark in new)
            texts = db.execute("SELECT topic || ' ' || title || ' ' || type || ' ' || text FROM docs")
            while some := texts.fetchmany(5000):
                if any(known.spans("\n".join(text for (text,) in some))):
                    texts.close()
                    return False
            index.put(db, "secrets", set(values))
        return True

    def all(self, team: Collection | None, agents: bool) -> Report:
        change = index.last_change(self._home.paths)
        # The journal and the newest entries come first, as the briefing needs them most.
        done = self._files(team) and self._items()
        self._writer.flush()
        self._clear_vectors(done)
        index.put(self._db, "change", change if done else None)
        basis = self._home.config.stamp, self._store.items.seq
        if agents or not basis[0] or basis != index.get(self._db, "briefing basis"):
            index.put(self._db, "briefing", profile.for_briefings(self._home, self._store))
            index.put(self._db, "briefing basis", basis)
        return self._report

    def _clear_vectors(self, done: bool) -> None:
        """Those of the texts that are gone. A new index does not know which these are until it is whole."""
        paths, dropped = self._home.paths, self._writer.dropped
        if is_new := done and not index.get(self._db, "was whole"):
            index.put(self._db, "was whole", True)
        if (is_new or dropped) and os.path.exists(paths.vectors):
            from memsync.memory.semantic import vectors

            vectors.clear(paths, self._db, None if is_new else dropped)

    def _collections(self, team: Collection | None) -> list[Collection]:
        known = [Collection(*each) for each in index.get(self._db, "teams", ())]
        checkouts = self._store.state.get("checkouts", {})
        known += [layout.team_collection(root, checkout["id"]) for root, checkout in checkouts.items()]
        teams = {each.tree: each._replace(folder=each.tree, kind=ENTRY) for each in (*known, team) if each}
        both = (each for team in teams.values() if team.owner for each in (team, team.workspace))
        present = [each for each in both if os.path.isdir(each.folder)]
        present = [each for each in present if not is_foreign(self._home, space_of(self._home, each.folder))]
        index.put(self._db, "teams", [tuple(each) for each in present])
        return [*layout.on_disk(self._home.paths), *present]

    def _files(self, team: Collection | None) -> bool:
        stamps = dict(self._db.execute("SELECT name, stamp FROM sources WHERE stamp IS NOT NULL"))
        due = []
        for collection in self._collections(team):
            for path in collection.files():
                stamp = stamp_of(path)
                stamp = stamp and f"{stamp} {collection.owner}"
                if stamps.pop(path, None) != stamp or not stamp:
                    due.append((collection.kind == JOURNAL, stamp or "new", path, collection, stamp))
        for path in stamps:
            self._writer.drop(path)
        for *_, path, collection, stamp in sorted(due, reverse=True):
            if time.monotonic() > self._deadline:
                return False
            try:
                path.encode()
                self._file(collection, path, stamp)
            except UnicodeEncodeError:
                self._report.note(
                    f"A file in {collection.folder} is skipped: its name is not UTF-8", cause=causes.SKIPPED
                )
            except (UnreadableError, OSError) as error:
                self._report.note(
                    f"{self._home.paths.show(path)} is skipped: {cause(error)}", cause=causes.SKIPPED
                )
        return True

    def _file(self, collection: Collection, path: str, stamp: str) -> None:
        if collection.tier != TEAM and self._purged.bans(collection.key(path)):
            self._writer.update(path, stamp, (), lambda marks: ())
            return
        modified = int(os.path.getmtime(path) * 1000)
        text = decode(read_if_there(path, MAX_MARKDOWN_BYTES) or b"")[0]
        if self._purged.values_in(text.encode()):  # a purge leaves the file as it is
            text = self._purged.masked(text)
        project = collection.project and self._store.choices.project(collection.project)
        base = Doc(collection.kind, collection.scope, project, collection.tree)
        if collection.kind == WORKSPACE:
            name = os.path.relpath(path, collection.folder).replace(os.sep, "/")
            self._page(path, stamp, modified, base._replace(topic=name), text)
        else:
            self._entries(path, stamp, modified, base._replace(topic=files.split_name(path)[0]), text)

    def _page(self, path: str, stamp: str, modified: int, base: Doc, text: str) -> None:
        shown = _shown(text, entries.Section("", 0, len(text)), entries.private_spans(text))

        def make(marks: list[int]) -> Iterator[tuple[int, int, Doc]]:
            for mark in marks:
                name, masked = self._masked([base.topic, shown])
                page = outline(*front_matter.split(masked))
                yield mark, modified, base._replace(topic=name, **page._asdict())

        self._writer.update(path, stamp, [mark_of(shown, base.project)], make)

    def _entries(self, path: str, stamp: str, modified: int, base: Doc, text: str) -> None:
        spans = entries.private_spans(text)
        parts = {}
        for section in entries.sections(text, os.path.basename(path)):
            if (shown := _shown(text, section, spans)).strip() != PRIVATE:
                parts[mark_of(section.id, shown, base.project)] = section.id, shown

        def make(marks: list[int]) -> Iterator[tuple[int, int, Doc]]:
            new = [mark for mark in marks if mark]
            masked = self._masked([base.topic, *(parts[mark][1] for mark in new)]) if marks else [""]
            named = base._replace(topic=masked[0])
            if 0 in marks:
                yield 0, 0, named._replace(kind=index.PIN)
            for mark, shown in zip(new, masked[1:], strict=True):
                entry = entries.parse(parts[mark][0], shown)
                yield mark, entry.at or modified, _document(named, entry)

        pin = {0: None} if base.kind == ENTRY and entries.is_pinned(text) else {}
        self._writer.update(path, stamp, {**pin, **parts}, make)

    def _masked(self, texts: list[str]) -> list[str]:
        finder = self._store.finder
        if not finder.find("\n" + "\n".join(texts)):
            return texts
        if len(texts) == 1:
            from memsync.redact.mask import mask_text  # slow to load, and few texts hold a secret

            return [mask_text(texts[0], finder, {}, "")[0]]
        # Each text is masked alone, so that no finding can run into the next heading.
        half = len(texts) // 2
        return self._masked(texts[:half]) + self._masked(texts[half:])

    def _items(self) -> bool:
        store, db = self._store, self._db
        path = store.paths.database
        stamp = stamp_of(path)
        last, state, seq = index.get(db, "feed", ("", "", 0))
        born = state if stamp and stamp == last else identity(path)  # the stamp is the quicker test
        # Not `store.items.seq`: another process may have synced and indexed since the store was opened.
        (top,) = store.state.db.execute("SELECT coalesce(max(seq), 0) FROM items").fetchone()
        if state != born or seq > top:
            seq = 0
            for (name,) in db.execute("SELECT name FROM sources WHERE stamp IS NULL").fetchall():
                self._writer.drop(name)
        if self._superseded != index.get(db, "superseded", {}):
            seq = 0
            index.put(db, "superseded", self._superseded)
        query = "SELECT seq, scope, kind, name, deleted FROM items WHERE seq > ? ORDER BY seq"
        for its_seq, scope, kind, name, deleted in store.state.db.execute(query, (seq,)):
            if time.monotonic() > self._deadline:
                break
            if kind in ITEM_KINDS:
                self._item(Key(scope, kind, name), deleted)
            seq = its_seq
        index.put(db, "feed", (stamp, born, seq))
        return bool(seq >= top)

    def _item(self, key: Key, deleted: bool) -> None:
        for old, new in self._superseded.items():
            if key.scope == new:
                self._writer.drop(str(key._replace(scope=old)))
            deleted |= key.scope == old and key._replace(scope=new) in self._store.items
        found = None if deleted else _item_document(self._home, self._store, key)
        if found and found[1].project not in self._claimed:
            mark = mark_of(*found[1])
            self._writer.update(str(key), None, [mark], lambda marks: [(mark, *found) for _ in marks])
        else:
            self._writer.drop(str(key))


def _claimed(home: Home, store: Store) -> set[str]:
    """The projects that have moved to another space. The default one still has their old items."""
    if home.spaces.own or not home.spaces.projects:
        return set()
    names = {name for space in home.spaces.projects for *_, earlier in noted(home, space) for name in earlier}
    ids = {Scope.parse(scope).project for scope, _ in store.items.collections()} - {""}
    ids |= {store.choices.project(each) for each in ids}
    return {store.choices.project(each) for each in ids if each in names or space_of_names(home, each)}


def _superseded(home: Home, store: Store) -> dict[str, str]:
    """A project that has been both published and kept has its items twice. Each old scope, with today's."""
    scopes = store.items.scopes()
    found: dict[str, str] = {}
    for kept in scopes:
        published = kept.replace("kept", TEAM, 1)
        if kept.startswith("kept") and published in scopes:
            is_kept = stays_here(home, store, Scope.parse(kept).project)
            found |= {published: kept} if is_kept else {kept: published}
    return found


def _shown(text: str, section: entries.Section, spans: list[tuple[int, int]]) -> str:
    """A section less its private spans, which may begin or end in another."""
    _, first, last = section
    inside = [(max(start - first, 0), end - first) for start, end in spans if start < last and end > first]
    return replace_spans(text[first:last], [(*span, PRIVATE) for span in inside])


def _document(base: Doc, entry: entries.Entry) -> Doc:
    label = entry.labels.get
    doc = base._replace(project=base.project or entry.project, entry=entry.id, text=entry.text)
    doc = doc._replace(agent=entry.agent, device=label("device", ""), status=label("status", ""))
    if doc.kind != JOURNAL:
        return doc._replace(type=label("type", ""))
    kind = index.BOUNDARY if label("session") else JOURNAL
    return doc._replace(kind=kind, topic=label("session") or label("task", ""), type=label("phase", "step"))


def _item_document(home: Home, store: Store, key: Key) -> tuple[int, Doc] | None:
    history = store.history(key)
    if not history.heads or key == profile.RULE:
        return None
    content, scope = history.view().content, Scope.parse(key.scope)
    project, at = scope.project, 0
    if key.kind == rows.KIND:
        if not (row := rows.document(key, content)):
            return None
        name, text, project = row
        page = outline({}, text.partition("\n")[2])._replace(title=name, text=text)
        at = rows.Row.from_item(key.name, content.fields).epoch  # the record's time is that of the export
    else:
        name = scope.place if key.kind == "instructions" and scope.place else key.name
        page = outline(
            content.fields, data if isinstance(data := content.fields.get(DATA), str) else content.text
        )
        if scope.tier.startswith("checkout"):
            checkout = store.state.get("checkouts", {}).get(home.environment.expand(scope.owner), {})
            project = checkout.get("id", scope.owner)
    if not (page.text or page.title):
        return None
    head = max((history.records[each] for each in history.heads), key=lambda record: record.at)
    tier = scope.tier.replace("kept", TEAM).replace("checkout", TEAM)
    shown = f"{tier}:{scope.owner}" if tier == layout.AGENT else tier
    doc = Doc(key.kind, shown, project and store.choices.project(project), topic=name, **page._asdict())
    # For a note that is not mirrored, the status is the one agent that has it.
    device = store.device_name(head.origin.device)
    return at or edited_at(history), doc._replace(
        agent=head.origin.provider, device=device, status=scope.place
    )
