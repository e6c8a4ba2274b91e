"""What the last run looked at and how it ended, in a file that loads before anything else is imported.

While none of those paths has changed, another run would find nothing to do on this device.
"""

import marshal
import os
import time

from memsync import __version__
from memsync.errors import MemsyncError
from memsync.system.environment import Environment, Paths, is_within, upwards
from memsync.system.stamps import is_denied, numbers_in, numbers_of, outline, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Accounts = list[tuple[str, str, str]]
    Groups = dict[str, tuple[str, list[str]]]

# Whatever decides where memsync's own folders are.
_VARIABLES = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "LOCALAPPDATA")
_FORMAT = 4  # a snapshot of another format counts as none
_MOST_TO_GUESS = 10_000  # paths. Comparing more before the remote is asked would slow an idle sync.
_NOT_SAVED = ("paths", "_environment", "_changed")


def save(path: str, value: object) -> None:
    """Replace one of the hooks' small files. They use marshal, which Python has loaded anyway."""
    staged = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}~")
    with open(staged, "wb") as file:
        file.write(marshal.dumps(value))  # type: ignore[arg-type]
    for tries_left in reversed(range(50 if os.name == "nt" else 1)):
        try:
            os.replace(staged, path)
            return
        except PermissionError:  # Windows replaces no file while a hook is reading it
            if not tries_left:
                raise
            time.sleep(0.02)


def load(path: str) -> object:
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except (OSError, EOFError, ValueError, TypeError):
        return None


def forget_old(folder: str, seconds: float) -> None:
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        path = os.path.join(folder, name)
        try:
            if time.time() - os.path.getmtime(path) > seconds:
                os.remove(path)
        except OSError:  # another hook was quicker
            continue


def cache_folder(environment: Environment) -> str:
    # Not through platformdirs, whose import takes longer than a whole sync with nothing to do.
    cache = environment.get("XDG_CACHE_HOME") or os.path.join(environment.home, ".cache")
    return os.path.join(cache, "memsync")


def _file(environment: Environment) -> str:
    space = ("spaces", environment.space) if environment.space else ()
    return os.path.join(cache_folder(environment), *space, "snapshot")


def _setting(environment: Environment) -> "list[str]":
    return [f"{__version__} {_FORMAT}", *(environment.get(name) for name in _VARIABLES)]


def moved(variables: "dict[str, str]", environment: Environment, accounts: "Accounts") -> "list[str]":
    """The variables that this shell has set to something else, which is no space's either."""
    known = [name for name, folder, _ in accounts if environment.names_folder(name, folder)]
    return [
        name for name, at in variables.items() if environment.get(name) not in ("", at) and name not in known
    ]


def about_moved(variable: str) -> "tuple[str, str]":
    """A text, and a command."""
    text = f"{variable} differs from what it was at setup, and memsync keeps to that"
    second = "A second account needs `memsync setup URL --space NAME`"
    return f"{text}. {second}. If the folder has moved", "memsync setup --moved"


def replies() -> "dict[str, dict[str, Any]]":
    """What hooks know of each agent, such as its `Reply`. A hook asks only when no snapshot has this."""
    from memsync.agents import AGENTS  # takes longer to load than a whole hook

    return {agent.id: agent.hooks.for_snapshot() for agent in AGENTS.values()}


def callers() -> "dict[str, str]":
    """The agent that sets each variable for its commands. `save` asks only when no snapshot has this."""
    from memsync.agents import AGENTS

    # Variables are inherited, and the first agent is the one that most often starts others.
    first, *others = AGENTS.values()
    return {agent.caller_variable: agent.id for agent in (*others, first) if agent.caller_variable}


class Snapshot:
    def __init__(self, paths: Paths, environment: Environment) -> None:
        self.paths = paths
        self._environment = environment
        self.remote = ""
        self.tip: str | None = None  # of the remote, as last ingested or published
        self._stamps = self._groups = marshal.dumps({})  # unpacked only by a run that needs them
        self._hashes: list[int] = []  # of the stamps' numbers, in their order
        self._changed: set[str] | None = None
        self.outlines: dict[str, tuple[str, tuple[str, ...], list[str]]] = {}  # as in `StampLog`
        self.programs: list[str] = []  # likewise
        self.seq = 0  # of the last change to an item that has been written to the places
        self.config = self.database = ""  # their stamps
        self.folders: list[str] = []  # working folders that are known to hold no new project
        self.unagreed: list[str] = []  # work trees whose config waits for the user's agreement
        self.retry_at = 0.0  # when a refused forced push is due again; a typed sync tries at once
        self.due_at = 0.0  # when a source has work again
        self.side_refs: list[str] = []  # of the remote, by name
        self.denied: list[str] = []  # folders that the run might not read; a typed sync names them again
        self.asks = False  # a sync in a terminal has a question about the config
        self.pushes = False  # this device publishes over a network, and the run had no failure
        self.unpublished = 0  # records that were due to leave, and have not
        self.complete = False  # the run left nothing undone
        self.is_whole = False  # the run was asked to write and publish everything
        self.hands_off = False  # `handoff.auto`
        self.tried_at = 0.0  # when the run failed, if it did
        self.synced_at = 0.0  # when a run last reached the remote
        self.fetched = False  # the last run reached the remote
        self.failing_since = 0.0
        self.failure = ""
        self.offline = False  # that failure may pass by itself
        self.attention: list[str] = []  # one line for each thing that needs a person
        self.pending: list[tuple[str, list[str]]] = []  # the summary and commands of each
        self.variables: dict[str, str] = {}  # that move the agents' folders
        self.accounts: Accounts = []  # as in `Spaces`
        self.settings: dict[str, Any] = {}  # the config's `hooks` table
        self.replies: dict[str, dict[str, Any]] = {}
        self.callers: dict[str, str] = {}

    @classmethod
    def load(cls, environment: Environment) -> "Snapshot | None":
        try:
            with open(_file(environment), "rb") as file:
                setting, paths, members = marshal.loads(file.read())
                touched = os.fstat(file.fileno()).st_mtime
        except (OSError, EOFError, ValueError, TypeError):
            return None
        if setting != _setting(environment):
            return None
        snapshot = cls(Paths(*paths), environment)
        vars(snapshot).update(members)
        if snapshot.complete and snapshot.fetched:
            snapshot.synced_at = touched
        return snapshot

    def save(self) -> None:
        path = _file(self._environment)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        self.replies, self.callers = replies(), callers()
        members = {name: value for name, value in vars(self).items() if name not in _NOT_SAVED}
        save(path, (_setting(self._environment), self.paths.as_tuple(), members))

    def voided(self) -> "Snapshot":
        """A copy that records no path, so the next run looks at everything. It keeps the syncs' outcome."""
        empty = Snapshot(self.paths, self._environment)
        outcome = ("synced_at", "failing_since", "failure", "offline", "attention")
        for name in ("remote", "settings", "hands_off", "variables", "accounts", *outcome):
            setattr(empty, name, getattr(self, name))
        return empty

    def keep(self, stamps: "dict[str, str]", groups: "Groups", seq: int, config: str) -> None:
        self.seq, self.config = seq, config
        self._hashes = [hash(numbers_in(stamp)) for stamp in stamps.values()]
        self._stamps, self._groups = marshal.dumps(stamps), marshal.dumps(groups)
        self._changed = None

    def stamps(self) -> "dict[str, str]":
        """Every file and folder that the run looked at, or looked for, with its stamp."""
        stamps: dict[str, str] = marshal.loads(self._stamps)
        return stamps

    def groups(self) -> "Groups":
        groups: Groups = marshal.loads(self._groups)
        return groups

    def seal(self) -> None:
        """Record the closed database's stamp, so that any later change to the state voids the snapshot."""
        self.database = self._state_stamp()

    def _state_stamp(self) -> str:
        """With the key's, since a device that has lost its key has work to do."""
        return ",".join(
            stamp_of(path, settled=False) for path in (self.paths.database, self.paths.device_key)
        )

    def is_current(self, config: str) -> bool:
        """Whether neither the state nor the config has changed since the snapshot was made."""
        return bool(config) and config == self.config and self._state_stamp() == self.database

    def has_its_remote(self) -> bool:
        """Whether the config still names it. One that it has replaced would get the new one's token."""
        if self.config and self.config == stamp_of(self.paths.config):
            return True
        from memsync.system.config import Config  # no sync is idle now, so this would load anyway

        try:
            return Config.load(self.paths.config).remote == self.remote
        except MemsyncError:
            return False  # the full run reports it

    def changed(self) -> "set[str]":
        if self._changed is None:
            known = zip(self.stamps(), self._hashes, strict=True)
            self._changed = {path for path, then in known if then != hash(numbers_of(path))}
        return self._changed

    def forget_changes(self) -> None:
        """The paths are compared again when they are next asked about."""
        self._changed = None

    @property
    def size(self) -> int:
        return len(self._hashes)

    def unchanged(self, folder: str = "", *, but_for_sessions: bool = False, anew: bool = True) -> bool:
        """Whether a run started in `folder` would find nothing to do on this device."""
        is_moved = moved(self.variables, self._environment, self.accounts)
        if not self.complete or is_moved or not self.is_current(stamp_of(self.paths.config)):
            return False
        if any(0 < at < time.time() for at in (self.retry_at, self.due_at)) or not all(
            map(is_denied, self.denied)
        ):
            return False
        if not self._knows(folder) or (self.programs and self._finds_a_program()):
            return False
        if anew:
            self.forget_changes()
        return not (self._edited() if but_for_sessions else self.changed()) and self._outlines_hold()

    def has_edits(self, folder: str) -> bool:
        """Whether anything has changed since the run, however that ended, but for agents' own bookkeeping."""
        if not self.is_current(stamp_of(self.paths.config)) or (self.complete and not self._knows(folder)):
            return True
        return self._edited() or not self._outlines_hold()

    def _edited(self) -> bool:
        """Whether a path has changed that a session does not change merely by running."""
        rewritten = [name for reply in self.replies.values() for name in reply.get("rewrites", ())]
        return any(os.path.basename(path) not in rewritten for path in self.changed() - {self.paths.spool})

    def expects_push(self, folder: str) -> bool:
        """A guess at whether the next sync pushes, by which it chooses how to ask for the tip."""
        may_guess = self.pushes and self.size <= _MOST_TO_GUESS
        return may_guess and (bool(self.unpublished) or self.has_edits(folder))

    def _knows(self, folder: str) -> bool:
        if not folder or folder in self.folders:
            return True
        if self._environment.account(self.accounts) not in ("", self.paths.space):
            return True  # it is where another space's account works
        checkouts = (each for each in upwards(folder) if os.path.lexists(os.path.join(each, ".git")))
        return next(checkouts, None) in self.folders

    def _outlines_hold(self) -> bool:
        return all(
            (stamp and stamp == stamp_of(path, settled=False)) or names == outline(path, sought)
            for path, (stamp, sought, names) in self.outlines.items()
        )

    def _finds_a_program(self) -> bool:
        """Not by stamps, since the PATH differs between a shell, a hook and a scheduled run."""
        import shutil

        found = (shutil.which(each, path=self._environment.get("PATH", os.defpath)) for each in self.programs)
        return any(path and path not in self.stamps() for path in found)

    def touch(self) -> None:
        """Note one more run that found nothing to do, without writing all of the snapshot again."""
        os.utime(_file(self._environment))

    def note_outcome(self, failure: str, offline: bool, fetched: bool) -> None:
        self.fetched = fetched and not failure
        if failure:
            self.tried_at = time.time()
            self.failing_since = self.failing_since or self.tried_at
            self.failure, self.offline = failure, offline
        elif fetched:
            self.synced_at, self.failing_since, self.failure, self.offline = time.time(), 0.0, "", False


class IdleCheck:
    """Whether a sync would find nothing to do, answered without loading the engine.

    It asks the remote as soon as it can guess at a push, so that the answer travels while Python loads.
    A sync that follows takes over `last` and `tip`, and so neither compares nor asks again.
    """

    def __init__(self, environment: Environment, last: Snapshot | None, publishes: bool = True) -> None:
        self.environment = environment
        self.last = last if last and last.remote else None
        self.tip = None
        if (last := self.last) and last.has_its_remote():
            from memsync.git.tip import TipCheck  # session hooks and most commands do without it

            to_push = publishes and last.expects_push(environment.folder)
            self.tip = TipCheck(last.remote, last.paths.git_cache, environment, to_push=to_push)

    def passes(self, folder: str = "", agrees: bool = False, ahead: "tuple[str, ...]" = ()) -> bool:
        """If it does, this counts as a sync. If not, the conversation goes on while the engine loads.

        The modules `ahead` are loaded in turn, for as long as the remote keeps us waiting.
        """
        is_idle = self._is_idle(folder, agrees, ahead)
        if not is_idle:
            self.go_ahead(ahead)
        return is_idle

    def go_ahead(self, ahead: "tuple[str, ...]" = ()) -> None:
        if tip := self.tip:
            tip.go_ahead()
            for name in ahead:
                if tip.is_waiting():
                    __import__(name)

    def _is_idle(self, folder: str, agrees: bool, ahead: "tuple[str, ...]") -> bool:
        last, tip = self.last, self.tip
        if agrees and last and any(is_within(folder, root) for root in last.unagreed):
            return False
        if not (last and tip and last.unchanged(folder, anew=False)):
            return False
        if ahead:
            self.go_ahead(ahead)
        try:
            if tip.tip() != last.tip or tip.side_refs != last.side_refs:
                return False
        except MemsyncError:
            return False  # the full run reports it
        last.touch()
        return True

    def __enter__(self) -> "IdleCheck":
        return self

    def __exit__(self, *_: object) -> None:
        if self.tip:
            self.tip.close()


def known_paths(environment: Environment) -> Paths:
    """memsync's folders, from the snapshot where there is one, which is quicker than finding them."""
    snapshot = Snapshot.load(environment)
    return snapshot.paths if snapshot else Paths.find(environment.space)
