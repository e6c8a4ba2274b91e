"""Which rows of this device's database stand for which items. All of it can be worked out again."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson

from memsync.claude_mem.rows import KIND, TABLES, Row
from memsync.errors import UnreadableError
from memsync.model.keys import Key
from memsync.store.state import State
from memsync.store.store import Store

# A row's status, kept in the column `standing`. Deferred: not sent for now.
# Leaving: a copy that we are about to remove and import again. Untold: it may be another account's.
FOUND, IMPORTED, DEFERRED, LEAVING, UNTOLD = "found", "imported", "deferred", "leaving", "untold"
_SCHEMA = (
    # Every row that has been seen. gone: it has vanished, and that is not recorded yet.
    """TABLE IF NOT EXISTS claude_mem_rows (
        kind TEXT, id INTEGER, epoch INTEGER, project TEXT, standing TEXT, gone INTEGER,
        PRIMARY KEY (kind, id)
    ) WITHOUT ROWID""",
    "INDEX IF NOT EXISTS claude_mem_gone ON claude_mem_rows (gone) WHERE gone",
    # due: when to check next that the database agrees with the item; NULL once it does.
    """TABLE IF NOT EXISTS claude_mem_items (
        name TEXT, scope TEXT, kind TEXT, project TEXT, device TEXT, live INTEGER, due INTEGER, problem TEXT,
        PRIMARY KEY (name, scope)
    ) WITHOUT ROWID""",
    "INDEX IF NOT EXISTS claude_mem_due ON claude_mem_items (due) WHERE due IS NOT NULL",
    """TABLE IF NOT EXISTS claude_mem_links (
        name TEXT, kind TEXT, id INTEGER, PRIMARY KEY (name, kind, id)
    ) WITHOUT ROWID""",
    "INDEX IF NOT EXISTS claude_mem_links_by_row ON claude_mem_links (kind, id)",
)
_LINKED = "EXISTS (SELECT 1 FROM claude_mem_links l WHERE l.name = i.name)"
_LIVES = "EXISTS (SELECT 1 FROM claude_mem_items o WHERE o.name = i.name AND o.live)"
_DONE = f"iif(live, {_LINKED}, {_LIVES} OR NOT {_LINKED})"
_DUE = "claude_mem_items i INDEXED BY claude_mem_due"
_SEEN = "SELECT kind, id, project, standing FROM claude_mem_rows"
_RETRY_MS = 3_600_000


class Seen(NamedTuple):
    kind: str
    id: int
    project: str
    status: str


class Due(NamedTuple):
    key: Key
    project: str
    device: str
    live: bool


def forget_problems(state: State) -> None:
    """Drop the worker's error messages, the only text here that could quote a purged row."""
    if state.get(KIND):
        state.db.execute("UPDATE claude_mem_items SET due = 0, problem = NULL WHERE problem IS NOT NULL")


class Index:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.state.db
        self.notes: dict[str, Any] = store.state.get(KIND, {})  # small facts, kept by `save`
        if not self.notes:
            if not self._db.in_transaction:
                self._db.execute("BEGIN")  # or a dry run would keep the tables
            for statement in _SCHEMA:
                self._db.execute(f"CREATE {statement}")
            self.notes = {"seq": 0, "marks": {}}
        # Which combinations there are, so that no run has to go through the rows to find out.
        self.row_groups = {tuple(each) for each in self.notes.get("row groups", ())}
        self.item_groups = {tuple(each) for each in self.notes.get("item groups", ())}

    def save(self) -> None:
        self.notes |= {"row groups": sorted(self.row_groups), "item groups": sorted(self.item_groups)}
        self._store.state.set(KIND, self.notes)

    def _all(self, query: str, *values: Any) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def catch_up(self) -> None:
        """Take in the items that have changed."""
        for key in self._store.items.changed_since(self.notes["seq"]):
            if key.kind == KIND and key.name.partition("/")[0] in TABLES:
                self._take_in(key)
            elif key.kind == KIND:
                self.notes.pop("ledger stamps", None)
        self.notes["seq"] = self._store.items.seq

    def _take_in(self, key: Key) -> None:
        item, history = self._store.items[key], self._store.history(key)
        if not item.heads:  # its records were withdrawn, which is no delete
            self._all("DELETE FROM claude_mem_items WHERE name = ? AND scope = ?", key.name, key.scope)
            return
        first = min(history.records.values(), key=lambda record: (len(record.parents), record.at))
        if len(history.records) == 1 and "_project" in first.writes:  # the usual case, which needs no merge
            project = str(first.writes["_project"].value)
        else:
            project = str(history.view().content.fields.get("_project", ""))
        query = "SELECT 1 FROM claude_mem_items WHERE name = ? AND scope = ? AND project != ?"
        if not item.deleted and self._all(query, key.name, key.scope, project):
            self.send_away(key.name)
        row = (key.name, key.scope, key.name.partition("/")[0], project, first.origin.device)
        self._all("REPLACE INTO claude_mem_items VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", *row, not item.deleted)
        self.item_groups.add((key.scope, project))

    def knows(self, name: str) -> bool:
        return bool(self._all("SELECT 1 FROM claude_mem_items WHERE name = ?", name))

    def namesake(self, row: Row, *, unlinked: bool) -> str | None:
        """The item, live or deleted, that is this row under other masks."""
        query = "SELECT scope, name FROM claude_mem_items i WHERE name > ?1 AND name < ?1 || 'z'"
        for scope, name in self._all(query + f" AND NOT {_LINKED}" * unlinked, row.moment):
            try:
                if self.row_of(Key(scope, KIND, name)).is_same(row):
                    return str(name)
            except UnreadableError:
                continue
        return None

    def row_of(self, key: Key) -> Row:
        return Row.from_item(key.name, self._store.content(key).fields)

    def live_keys(self, name: str) -> list[Key]:
        scopes = self._all("SELECT scope FROM claude_mem_items WHERE name = ? AND live", name)
        return [Key(scope, KIND, name) for (scope,) in scopes]

    def keys_in(self, scope: str, project: str) -> list[Key]:
        query = "SELECT name FROM claude_mem_items WHERE scope = ? AND project = ? AND live"
        return [Key(scope, KIND, name) for (name,) in self._all(query, scope, project)]

    def see(self, row: Row, project: str, status: str, name: str | None) -> None:
        values = (row.kind, row.id, row.epoch, project, status)
        self._all("REPLACE INTO claude_mem_rows VALUES (?, ?, ?, ?, ?, 0)", *values)
        self.row_groups.add((row.kind, project, status))
        if name:
            self._all("INSERT OR IGNORE INTO claude_mem_links VALUES (?, ?, ?)", name, row.kind, row.id)
            query = "UPDATE claude_mem_items SET due = iif(live, NULL, 0), problem = NULL WHERE name = ?"
            self._all(query, name)

    def send_away(self, name: str, project: str | None = None) -> None:
        """Mark the copies that we imported of an item, so that they go and come again in another project."""
        query = "UPDATE claude_mem_rows SET standing = ? WHERE standing = ? "
        query += "AND project = coalesce(?, project) "
        query += "AND (kind, id) IN (SELECT kind, id FROM claude_mem_links WHERE name = ?)"
        self._regroup(query, LEAVING, IMPORTED, project, name)

    def _regroup(self, update: str, *values: Any) -> None:
        self.row_groups.update(self._all(f"{update} RETURNING kind, project, standing", *values))

    def seen(self, kind: str, ids: Iterable[int]) -> list[Seen]:
        query = f"{_SEEN} WHERE kind = ? AND id IN (SELECT value FROM json_each(?))"
        return [Seen(*row) for row in self._all(query, kind, orjson.dumps(list(ids)).decode())]

    def times(self, kind: str, first: int) -> dict[int, int]:
        query = "SELECT id, epoch FROM claude_mem_rows WHERE kind = ? AND id >= ? AND NOT gone"
        return dict(self._all(query, kind, first))

    def ids(self, kind: str, project: str, status: str) -> list[int]:
        query = "SELECT id FROM claude_mem_rows WHERE kind = ? AND project = ? AND standing = ? AND NOT gone"
        return [row_id for (row_id,) in self._all(query, kind, project, status)]

    def names(self, kind: str, row_id: int) -> list[str]:
        query = "SELECT name FROM claude_mem_links WHERE kind = ? AND id = ?"
        return [name for (name,) in self._all(query, kind, row_id)]

    def holders(self, name: str) -> list[int]:
        """The rows that stand for an item and are still there."""
        query = "SELECT id FROM claude_mem_links JOIN claude_mem_rows USING (kind, id)"
        return [row_id for (row_id,) in self._all(f"{query} WHERE name = ? AND NOT gone", name)]

    def mark_gone(self, kind: str, ids: Iterable[int]) -> None:
        query = "UPDATE claude_mem_rows SET gone = 1 WHERE kind = ? AND id = ?"
        self._db.executemany(query, ((kind, row_id) for row_id in ids))

    def gone(self) -> list[Seen]:
        return [Seen(*row) for row in self._all(f"{_SEEN} INDEXED BY claude_mem_gone WHERE gone")]

    def sizes(self, project: str) -> dict[str, int]:
        """How many rows of each kind a project has that stand for items, the vanished ones included."""
        query = "SELECT kind, count(DISTINCT id) FROM claude_mem_rows JOIN claude_mem_links USING (kind, id)"
        return dict(self._all(f"{query} WHERE project = ? GROUP BY kind", project))

    def forget(self, kind: str, row_id: int) -> None:
        """If its item lives on, the row is imported again."""
        for name in self.names(kind, row_id):
            self._all("UPDATE claude_mem_items SET due = 0 WHERE name = ?", name)
        for table in ("rows", "links"):
            self._all(f"DELETE FROM claude_mem_{table} WHERE kind = ? AND id = ?", kind, row_id)

    def start_over(self) -> None:
        """As if this database had never been seen: each row is matched again, and what it lacks is due."""
        self._all("DELETE FROM claude_mem_rows")
        self._all("DELETE FROM claude_mem_links")
        self.notes |= {"marks": {}, "merged": {}, "sizes": {}}
        self.row_groups.clear()
        self.look_again()

    def look_again(self) -> None:
        """Check every id and item again, and read again each row that has no item."""
        for mark in self.notes["marks"].values():
            mark[-1] = -1  # a number of rows that no table has
        self._all("UPDATE claude_mem_items SET due = 0, problem = NULL")
        items = "SELECT l.kind, id FROM claude_mem_links l JOIN claude_mem_items USING (name)"
        self._regroup(f"UPDATE claude_mem_rows SET standing = ? WHERE (kind, id) NOT IN ({items})", DEFERRED)
        self.notes.pop("ledger stamps", None)

    def due(self, kinds: list[str], limit: int = -1) -> list[Due]:
        """The live items that have no row, and the deleted ones that have one."""
        query = f"SELECT scope, name, project, device, live FROM {_DUE} WHERE due <= ? AND NOT {_DONE} "
        query += "AND kind IN (SELECT value FROM json_each(?)) LIMIT ?"
        rows = self._all(query, self._store.now, orjson.dumps(kinds).decode(), limit)
        if not rows:
            self._all(f"UPDATE claude_mem_items AS i SET due = NULL WHERE due IS NOT NULL AND {_DONE}")
        by_name = {name: Due(Key(scope, KIND, name), *rest) for scope, name, *rest in sorted(rows)}
        return [by_name[name] for name in sorted(by_name)]

    def settle(self, name: str) -> None:
        self._all("UPDATE claude_mem_items SET due = NULL, problem = NULL WHERE name = ?", name)

    def postpone(self, name: str, problem: str) -> None:
        query = "UPDATE claude_mem_items SET due = ?, problem = ? WHERE name = ?"
        self._all(query, self._store.now + _RETRY_MS, problem, name)

    def problems(self) -> dict[str, str]:
        return dict(self._all(f"SELECT name, problem FROM {_DUE} WHERE due > 0 AND problem IS NOT NULL"))

    def counts(self) -> list[tuple[str, str, int]]:
        """How many live rows of each kind each device has made."""
        return self._all(
            "SELECT device, kind, count(DISTINCT name) FROM claude_mem_items WHERE live GROUP BY 1, 2"
        )
