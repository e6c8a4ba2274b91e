"""Reading a checkout of a repository that the tool cm-sync has filled."""

import hashlib
import os
from collections.abc import Iterator
from typing import Any

import orjson

from memsync import causes
from memsync.claude_mem import ledger, ledger_files
from memsync.claude_mem.exporting import Exporter
from memsync.claude_mem.installation import read_object
from memsync.claude_mem.rows import OBSERVATION, PROMPT, SUMMARY, TABLES, WORK, Row, parsed
from memsync.home import Home
from memsync.reports import Report
from memsync.sync.pipeline import Sync

_FORMATS = (1, 2)
# The columns by whose hash its tombstones name a row.
_KEYS = {
    TABLES[PROMPT].plural: "content_session_id prompt_number",
    TABLES[WORK].plural: "local_id project list_name fields created_at_epoch",
    TABLES[OBSERVATION].plural: "memory_session_id text type title subtitle facts narrative concepts "
    "files_read files_modified prompt_number agent_type agent_id created_at_epoch",
    TABLES[SUMMARY].plural: "memory_session_id request investigated learned completed next_steps "
    "files_read files_edited notes prompt_number created_at_epoch",
}


def device_folders(path: str) -> list[str]:
    root = os.path.join(path, "claude-mem", "devices")
    folders = [os.path.join(root, name) for name in sorted(os.listdir(root))] if os.path.isdir(root) else []
    return [folder for folder in folders if os.path.isfile(os.path.join(folder, "manifest.json"))]


def _key(plural: str, line: dict[str, Any]) -> str:
    return hashlib.sha256(orjson.dumps([plural, *map(line.get, _KEYS[plural].split())])).hexdigest()[:32]


def import_repository(sync: Sync, path: str) -> tuple[int, Report]:
    """Record its rows and its ledger, and return how many were new."""
    exporter = Exporter(sync.home, sync.store, sync.found.checkouts, sync.options)
    reader, store, index = _Reader(sync.home, path), sync.store, exporter.index
    index.catch_up()
    before = store.items.seq
    projects = set()
    for row in reader.rows():
        if not index.knows(row.name) and not index.namesake(row, unlinked=False):
            exporter.record(row, row.project)
            projects.add(row.project)
    for kind, entry_id, data in reader.entries():
        exporter.report.add(ledger.offer(store, sync.home.config, kind, entry_id, data))
    index.save()
    return store.items.seq - before, reader.report.add(exporter.report, exporter.folders.report(projects))


class _Reader:
    def __init__(self, home: Home, path: str) -> None:
        self._home = home
        self.report = Report()
        self._folders = []
        for folder in device_folders(path):
            if read_object(os.path.join(folder, "manifest.json")).get("format") in _FORMATS:
                self._folders.append(folder)
            else:
                self.report.note(
                    f"{home.paths.show(folder)} is skipped: its cm-sync format is unknown",
                    cause=causes.SKIPPED,
                )
        self._deleted = {str(line.get("key")) for _, line in self._lines("tombstones")}

    def _lines(self, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each device's folder with each line of one of its files."""
        for folder in self._folders:
            path = os.path.join(folder, f"{name}.jsonl")
            if not os.path.isfile(path):
                continue
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                for number, text in enumerate(file, 1):
                    if isinstance(line := parsed(text), dict):
                        yield folder, line
                    elif text.strip():
                        self.report.note(
                            f"Line {number} of {self._home.paths.show(path)} is no row", cause=causes.SKIPPED
                        )

    def rows(self) -> Iterator[Row]:
        sessions: dict[tuple[str, str], dict[str, Any]] = {}
        for _, line in self._lines("sessions"):
            for column in ("memory_session_id", "content_session_id"):
                sessions[column, str(line.get(column))] = line
        for kind, table in TABLES.items():
            if kind == PROMPT and not self._home.config.get("claude_mem.prompts", False):
                continue
            column = "content_session_id" if kind == PROMPT else "memory_session_id"
            latest = {(folder, _key(table.plural, line)): line for folder, line in self._lines(table.plural)}
            for (folder, key), line in latest.items():
                session = line.get(column)
                more = sessions.get((column, str(session)), {"content_session_id": session})
                if kind == WORK:
                    more = {
                        "origin_device_id": os.path.basename(folder),
                        "origin_local_id": line.get("local_id"),
                    }
                row = Row.from_columns(kind, more | line)
                if key not in self._deleted and not row.is_sensitive and (row.session or kind == WORK):
                    yield row

    def entries(self) -> Iterator[tuple[str, str, Any]]:
        latest: dict[tuple[str, str, str], Any] = {}
        for folder in self._folders:
            older = os.path.join(folder, "work-view")
            for name in ledger_files.names_in(older):
                if document := read_object(os.path.join(older, name)):
                    for entry, data in ledger_files.entries_of(name, document):
                        latest[folder, *entry] = data
        for folder, line in self._lines("work-view"):
            latest[folder, str(line.get("kind")), str(line.get("id"))] = line.get("data")
        for (_, kind, entry_id), data in latest.items():
            if kind in ("story", "rg", "alignment"):
                entry_id = ""
            elif kind == "preference" and isinstance(data, dict):
                entry_id = str(data.get("preference"))
            elif kind == "progress":
                entry_id = entry_id.removesuffix(".json")
            if data is not None and ledger_files.file_of(kind, entry_id, data):
                yield kind, entry_id, data
