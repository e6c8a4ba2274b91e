"""Where claude-mem keeps its files on this device, and where its worker listens."""

import os
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import orjson

from memsync.errors import UsageError
from memsync.home import Home

DATA_VARIABLE = "CLAUDE_MEM_DATA_DIR"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def read_object(path: str) -> dict[str, Any]:
    """One of claude-mem's JSON files. Like claude-mem, take the defaults where it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            value = orjson.loads(file.read())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _settings(path: str) -> dict[str, Any]:
    settings = read_object(path)
    return settings | settings["env"] if isinstance(settings.get("env"), dict) else settings


def address_of(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname in _LOOPBACK and parts.port and "@" not in parts.netloc:
            return "::1" if parts.hostname == "::1" else "127.0.0.1", parts.port
    except ValueError:
        pass
    raise UsageError("claude-mem's worker must be on this machine, as in http://127.0.0.1:37700")


class Installation:
    def __init__(self, home: Home) -> None:
        paths, config, environment = home.paths, home.config, home.environment
        self._config = config
        self._environment = environment
        self.enabled = bool(config.get("claude_mem.enabled", True))
        usual = os.path.join(paths.home, ".claude-mem")
        self.first_settings = os.path.join(usual, "settings.json")  # can name another folder
        if not (database := config.get("claude_mem.database")):
            folder = environment.get(DATA_VARIABLE) or _settings(self.first_settings).get(DATA_VARIABLE)
            database = os.path.join(str(folder or usual), "claude-mem.db")
        self.database: str = os.path.join(paths.home, environment.expand(database))
        self.folder = os.path.dirname(self.database)
        self.settings_file = os.path.join(self.folder, "settings.json")
        self.rules_file = os.path.join(self.folder, "MY-RULES.md")
        self.ledger = os.path.join(self.folder, "work-view")
        self.database_files = (self.database, self.database + "-wal")

    @property
    def is_here(self) -> bool:
        return os.path.exists(self.database)

    def is_rules_file(self, path: str) -> bool:
        path = self._environment.expand(path)
        return os.path.isabs(path) and os.path.realpath(path) == os.path.realpath(self.rules_file)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return _settings(self.settings_file)

    @cached_property
    def process(self) -> dict[str, Any]:
        """What the running worker has noted of itself."""
        return read_object(os.path.join(self.folder, "worker.pid"))

    @property
    def url(self) -> str:
        if url := self._config.get("claude_mem.url"):
            return str(url)
        names = ("CLAUDE_MEM_WORKER_HOST", "CLAUDE_MEM_WORKER_PORT")
        host, port = (self._environment.get(name) or self.settings.get(name) for name in names)
        usual = 37700 + (os.getuid() if hasattr(os, "getuid") else 77) % 100
        port = self.process.get("port") or port or usual
        return f"http://{'[::1]' if host == '::1' else '127.0.0.1'}:{port}"
