"""A stand-in for claude-mem: its tables, and a worker with the habits of 13.25.3 or of later versions."""

import contextlib
import itertools
import json
import os
import socket
import sqlite3
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

_SYNC = "synced_at INTEGER, origin_device_id TEXT, origin_local_id TEXT, sync_rev TEXT NOT NULL DEFAULT '1'"
_ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
_TIME = "created_at TEXT NOT NULL, created_at_epoch INTEGER NOT NULL"
_OWNED = f"""{_ID}, project TEXT NOT NULL, prompt_number INTEGER, discovery_tokens INTEGER, {_TIME}, {_SYNC},
    merged_into_project TEXT, files_read TEXT, memory_session_id TEXT NOT NULL
    REFERENCES sdk_sessions (memory_session_id) ON DELETE CASCADE ON UPDATE CASCADE"""
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE schema_versions (id INTEGER PRIMARY KEY, version INTEGER, applied_at TEXT);
CREATE TABLE sdk_sessions ({_ID}, content_session_id TEXT NOT NULL, memory_session_id TEXT UNIQUE,
    project TEXT NOT NULL, platform_source TEXT NOT NULL DEFAULT 'claude', user_prompt TEXT,
    started_at TEXT NOT NULL, started_at_epoch INTEGER NOT NULL, completed_at TEXT,
    completed_at_epoch INTEGER, status TEXT NOT NULL, UNIQUE (platform_source, content_session_id));
CREATE TABLE observations ({_OWNED}, text TEXT, type TEXT NOT NULL, title TEXT, subtitle TEXT, facts TEXT,
    narrative TEXT, concepts TEXT, files_modified TEXT, agent_type TEXT, agent_id TEXT, metadata TEXT);
CREATE TABLE session_summaries ({_OWNED}, request TEXT, investigated TEXT, learned TEXT, completed TEXT,
    next_steps TEXT, files_edited TEXT, notes TEXT);
CREATE TABLE user_prompts ({_ID}, session_db_id INTEGER, content_session_id TEXT NOT NULL,
    prompt_number INTEGER NOT NULL, prompt_text TEXT NOT NULL, {_TIME}, {_SYNC});
CREATE INDEX observations_created ON observations (created_at_epoch DESC);
CREATE INDEX summaries_created ON session_summaries (created_at_epoch DESC);
CREATE INDEX observations_merged ON observations (merged_into_project);
CREATE INDEX summaries_merged ON session_summaries (merged_into_project);
CREATE INDEX prompts_created ON user_prompts (created_at_epoch DESC);
"""
_WORK_STATE = f"""
CREATE TABLE work_state_entries ({_ID}, project TEXT NOT NULL, list_name TEXT NOT NULL,
    fields TEXT NOT NULL, {_TIME}, {_SYNC});
CREATE UNIQUE INDEX work_origin ON work_state_entries (origin_device_id, origin_local_id)
    WHERE origin_device_id IS NOT NULL;
"""
# Each kind's table, and the columns by which the worker takes a row for one that it has.
_IMPORTS = {
    "sessions": ("sdk_sessions", ("platform_source", "content_session_id")),
    "summaries": ("session_summaries", ("memory_session_id",)),
    "observations": ("observations", ("memory_session_id", "title", "created_at_epoch")),
    "prompts": ("user_prompts", ("content_session_id", "prompt_number")),
}
_DELETES = {"observation": "observations", "summary": "session_summaries", "prompt": "user_prompts"}
_clock = itertools.count(1_790_000_000_000, 1000)


def when(epoch=None):
    epoch = epoch or next(_clock)
    return {"created_at": datetime.fromtimestamp(epoch / 1000, UTC).isoformat(), "created_at_epoch": epoch}


def insert(db, table, row):
    marks = ", ".join("?" * len(row))
    return db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]).lastrowid


class Tables:
    """Rows in a device's claude-mem database, written as its worker would and read as it would."""

    def __init__(self, device):
        self.device = device
        self.folder = device.path(".claude-mem")
        self.path = self.folder / "claude-mem.db"

    @contextlib.contextmanager
    def db(self):
        with contextlib.closing(sqlite3.connect(self.path, timeout=30)) as db, db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA synchronous = OFF")
            yield db

    def sql(self, query, *values):
        with self.db() as db:
            return db.execute(query, values).fetchall()

    def column(self, name, table="observations"):
        return sorted((value for (value,) in self.sql(f"SELECT {name} FROM {table}")), key=str)

    def titles(self):
        return self.column("title")

    def requests(self):
        return self.column("request", "session_summaries")

    def session(self, db, session, project):
        query = "SELECT id, memory_session_id FROM sdk_sessions WHERE content_session_id = ?"
        if not db.execute(query, (session,)).fetchone():
            ids = {"content_session_id": session, "memory_session_id": f"memory-{session}"}
            started = dict(zip(("started_at", "started_at_epoch"), when().values(), strict=True))
            rest = {"project": project, "status": "active", "user_prompt": "the first prompt"}
            insert(db, "sdk_sessions", ids | started | rest)
        return db.execute(query, (session,)).fetchone()

    def _add(self, table, rows, project, session):
        with self.db() as db:
            owner = {"memory_session_id": self.session(db, session, project)[1], "project": project}
            for row in rows:
                insert(db, table, owner | when(row.get("created_at_epoch")) | row)

    def observe(self, *titles, project="api", session="s1", **columns):
        rows = ({"title": title, "type": "discovery", "facts": "[]"} | columns for title in titles)
        self._add("observations", rows, project, session)

    def summarise(self, *requests, project="api", session="s1"):
        self._add("session_summaries", ({"request": request} for request in requests), project, session)

    def prompt(self, text, number=1, session="s1"):
        with self.db() as db:
            ids = {"session_db_id": self.session(db, session, "api")[0], "content_session_id": session}
            insert(db, "user_prompts", ids | {"prompt_number": number, "prompt_text": text} | when())

    def work(self, list_name, project="api", **fields):
        row = {"project": project, "list_name": list_name, "fields": json.dumps(fields)}
        with self.db() as db:
            insert(db, "work_state_entries", row | when())

    def delete(self, title):
        self.sql("DELETE FROM observations WHERE title = ?", title)

    def remove_database(self):
        for file in self.folder.glob("claude-mem.db*"):
            file.unlink()


class StandIn(Tables):
    def __init__(self, device, later=False):
        super().__init__(device)
        self.later = later
        self.calls = []
        self.tidy = dict  # what the worker does to a row before it stores it; it may raise ValueError
        self.token = None
        self.health = {"status": "ok", "version": "15.0.0" if later else "13.25.3", "pid": os.getpid()}
        self._server = self.reserved = None
        self.folder.mkdir(exist_ok=True)
        device.write(".claude-mem/settings.json", '{\n  "CLAUDE_MEM_MODEL": "none"\n}\n')
        self.reset()
        self.start()

    def reset(self):
        self.remove_database()
        with self.db() as db:
            db.executescript(_SCHEMA + _WORK_STATE * self.later)
            insert(db, "schema_versions", {"version": 4, "applied_at": when()["created_at"]})

    def _listen_at(self, port):
        self.port = port
        self.device.write(".claude-mem/worker.pid", json.dumps({"pid": os.getpid(), "port": port}))

    def start(self):
        self.close()
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.worker = self
        self._thread = threading.Thread(target=self._serve, args=(self._server,), daemon=True)
        self._thread.start()
        self._listen_at(self._server.server_port)

    def _serve(self, server):
        """Not `serve_forever`, which polls."""
        with server:
            while self._server:
                server.handle_request()

    def stop(self):
        """The port stays ours, so that nothing else can answer on it."""
        self.close()
        self.reserved = socket.socket()
        self.reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reserved.bind(("127.0.0.1", self.port))

    def close(self):
        if self._server:
            self._server = None
            with contextlib.suppress(ConnectionError):  # it may have ended without being woken
                socket.create_connection(("127.0.0.1", self.port)).close()
            self._thread.join()
        if self.reserved:
            self.reserved.close()
        self.reserved = None

    def answer(self, method, route, body):
        self.calls.append(f"{method} {route}")
        if route == "/api/health":
            return 200, self.health
        if route == "/api/import":
            return (413, None) if len(body) > 5 << 20 else self._import(json.loads(body))
        if method == "DELETE":
            _, _, kind, row_id = route.split("/")
            query = f"DELETE FROM {_DELETES[kind]} WHERE id = ? AND origin_device_id IS NULL RETURNING id"
            return (200, {"success": True}) if self.sql(query, row_id) else (404, {"error": "not found"})
        if route == "/api/settings":
            saved = json.loads(self.device.read(".claude-mem/settings.json"))
            return 200, {"CLAUDE_MEM_REDACT_ENABLED": "false"} | saved if self.later else {}
        if route == "/api/work-view/rules/load-in-claude-code" and self.later is True:
            return self._write_rules()
        return (200, {}) if route == "/api/admin/restart" else (404, None)

    def _import(self, body):
        rejected = {}
        with self.db() as db:
            for kind, (table, key) in _IMPORTS.items():
                key = (*key, "request") if self.later and kind == "summaries" else key
                for number, row in enumerate(body.get(kind, [])):
                    try:
                        self._store(db, table, key, dict(row) if kind == "sessions" else self.tidy(row))
                    except (sqlite3.Error, ValueError) as error:
                        if not self.later:
                            return 500, {"error": str(error)}
                        rejected.setdefault(kind, []).append({"index": number, "reason": str(error)})
        return 200, {"success": True} | ({"rejected": rejected} if self.later else {})

    def _store(self, db, table, key, row):
        match = " AND ".join(f"{name} = ?" for name in key)
        if db.execute(f"SELECT 1 FROM {table} WHERE {match}", [row.get(name) for name in key]).fetchone():
            return
        if table == "user_prompts":
            query = "SELECT id FROM sdk_sessions WHERE content_session_id = ?"
            row["session_db_id"] = db.execute(query, (row["content_session_id"],)).fetchone()[0]
        columns = {column[1] for column in db.execute(f"PRAGMA table_info({table})")}
        insert(db, table, {name: value for name, value in row.items() if name in columns})

    def _write_rules(self):
        rules = self.sql("SELECT fields FROM work_state_entries WHERE list_name = 'my-rules'")
        self.device.write(".claude-mem/MY-RULES.md", "".join(f"{fields}\n" for (fields,) in rules))
        name = ".claude/CLAUDE.md"
        text = self.device.read(name) if self.device.has(name) else ""
        if "/.claude-mem/MY-RULES.md" not in text:
            self.device.write(name, f"{text}@{self.folder}/MY-RULES.md\n")
        return 200, {"success": True}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        worker = self.server.worker
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/api/health" and self.headers.get("X-Claude-Mem-Token") != worker.token:
            status, reply = 401, {"error": "token"}
        else:
            status, reply = worker.answer(self.command, self.path, body)
        data = b"<html></html>" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass
