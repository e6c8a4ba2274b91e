"""A remote as this device knows it: its address, its folders, whom it trusts there, and with which keys."""

from typing import Any, NamedTuple

from memsync.git.urls import is_network
from memsync.store.notices import PLAIN, Notice
from memsync.store.store import Store
from memsync.system.config import Config
from memsync.trust.graph import TrustGraph

CONVERTING = "converting"  # a rewrite that turns a plain repository into an encrypted one
SIDE_REFS = "side refs"  # in the state


class Joining(NamedTuple):
    """What `setup` was given."""

    key: str = ""
    invite: dict[str, Any] | None = None
    encrypt: bool | None = None  # None leaves a repository as it is, and encrypts a new one on a host


class Remote:
    def __init__(self, config: Config, store: Store, joining: Joining | None = None) -> None:
        self.url = config.remote  # "" where only `init` has run
        self.joining = joining
        self.config = config
        self.cache = store.paths.git_cache
        self.store = store
        self.folders = store.folders
        self.notices = store.notices
        self.graph = TrustGraph.load(store.state)
        self.device = store.device  # with its keys
        self.receive_only = bool(config.get("receive_only"))
        self.encrypted = bool(config.get("encrypted"))  # by the config, whatever the repository says
        self.approve_all = bool(config.get("trust.approve_all"))
        # Whether it needs no asking who can read an empty repository. `setup` has just asked of a new one.
        self.may_fill = bool(config.get("allow_public")) or (joining is not None and not self.is_joined)

    @property
    def carries(self) -> bool | None:
        """None until a person has chosen, which `setup` asks while its sync is under way."""
        choice: bool | None = self.config.get("secrets.carry")
        return choice

    def is_open(self, invite: str) -> bool:
        return self.graph.is_open(invite, self.store.now)

    def trusts(self, device: str, invite: str) -> bool:
        return device in self.graph.members or (device not in self.graph.retired and self.is_open(invite))

    def next_number(self, kind: str) -> int:
        """For a notice of a kind in which the highest number wins."""
        return max((int(notice.body["number"]) for notice in self.notices.accepted(kind)), default=0) + 1

    @property
    def is_joined(self) -> bool:
        """Whether its folders have been read at least once."""
        return self.joined_before == self.url

    def mark_joined(self) -> None:
        self.store.state.set("joined", self.url)
        self.store.state.unset("waiting")

    @property
    def joined_before(self) -> str:
        """The address of the last remote whose folders have been read."""
        return str(self.store.state.get("joined") or "")

    @property
    def waits_at(self) -> str:
        """The address of a remote that this device has not read yet, since it waits for the key."""
        return str(self.store.state.get("waiting") or "")

    def mark_waiting(self) -> None:
        self.store.state.set("waiting", self.url)
        self.store.state.set("joined", self.joined_before)  # with none, the state would count as lost

    @property
    def can_be_approved(self) -> bool:
        """Whether it lacks the key, and another device could send it. That takes a folder."""
        lacks_key = self.graph.key and self.graph.key not in self.device.data_keys
        return bool(lacks_key) and not self.receive_only and self.device.id not in self.graph.retired

    @property
    def is_undecided(self) -> bool:
        """Whether a host can read the repository, though nobody has chosen that."""
        return is_network(self.url) and not self.graph.key and not self.notices.accepted(PLAIN)

    @property
    def has_others(self) -> bool:
        return bool(self.folders.keys() - {self.device.id})

    @property
    def rewrite(self) -> str:
        """Why the next push replaces the repository's history, if it does."""
        return str(self.store.state.get("rewrite") or "")

    @rewrite.setter
    def rewrite(self, reason: str) -> None:
        if reason:
            self.store.state.set("rewrite", reason)
        else:
            self.store.state.unset("rewrite")

    @property
    def side_refs(self) -> list[str]:
        """Their names, when the remote was last asked."""
        return list(self.store.state.get(SIDE_REFS, []))

    @side_refs.setter
    def side_refs(self, names: list[str]) -> None:
        if names != self.side_refs:
            self.store.state.set(SIDE_REFS, names)

    def update_graph(self) -> list[Notice]:
        """Work out whom to trust, and return the notices that count."""
        valid = self.graph.update(self.device.id, self.notices.all())
        self.graph.save(self.store.state)
        return valid
