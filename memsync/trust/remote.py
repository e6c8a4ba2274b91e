"""A remote as this device knows it: its address, its folders, whom it trusts there, and with which keys."""

from typing import Any, NamedTuple

from memsync.store.store import Store
from memsync.system.config import Config
from memsync.trust.graph import TrustGraph

CONVERTING = "converting"  # a rewrite that turns a plain repository into an encrypted one


class Joining(NamedTuple):
    """What `setup` was given."""

    key: str = ""
    invite: dict[str, Any] | None = None
    encrypt: bool = False


class Remote:
    def __init__(self, config: Config, store: Store) -> None:
        self.url = config.remote  # "" where only `init` has run
        self.cache = store.paths.git_cache
        self.store = store
        self.folders = store.folders
        self.graph = TrustGraph.load(store.state)
        self.device = store.device  # with its keys
        self.receive_only = bool(config.get("receive_only"))
        self.encrypted = bool(config.get("encrypted"))  # by the config, whatever the repository says
        self.approve_all = bool(config.get("trust.approve_all"))

    @property
    def is_joined(self) -> bool:
        """Whether its folders have been read at least once."""
        return bool(self.store.state.get("joined") == self.url)

    def mark_joined(self) -> None:
        self.store.state.set("joined", self.url)

    @property
    def has_others(self) -> bool:
        return bool(self.folders.keys() - {self.device.id})

    @property
    def rewrite(self) -> str:
        """Why the next push replaces the repository's history, if it does."""
        return str(self.store.state.get("rewrite") or "")

    @rewrite.setter
    def rewrite(self, reason: str) -> None:
        self.store.state.set("rewrite", reason)

    def save_graph(self) -> None:
        self.graph.save(self.store.state)
