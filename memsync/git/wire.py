"""git's conversations over ssh and http, for one branch.

dulwich's clients force every push, drop timeouts and take long to import, so the few messages are
written here. Version 0 of the protocol is asked for, as it needs a round trip less. A shared ssh
connection can impose version 2.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from memsync.git import limits
from memsync.git.bare import BRANCH, is_id
from memsync.git.failures import MovedError, RemoteError, explain, explain_rejection, failure

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
CHUNK = 256 * 1024
FLUSH, DELIMITER = b"0000", b"0001"
DATA, PROGRESS, FATAL = b"\1", b"\2", b"\3"
NO_COMMIT = "0" * 40

# What a server says when another push held or moved the branch.
_RACE = ("but expected", "file exists", "already exists", "incorrect old value")


class Channel(ABC):
    """Bytes to and from one git service. Every method raises RemoteError, and none waits forever."""

    url: str

    @abstractmethod
    def read(self) -> bytes:
        """At least one byte."""

    @abstractmethod
    def send(self, chunks: Iterable[bytes], size: int) -> None: ...

    @abstractmethod
    def close(self, finished: bool) -> None:
        """`finished` says that the conversation came to its proper end."""


def _packets(*lines: str) -> bytes:
    return b"".join(b"%04x%s" % (len(data) + 4, data) for data in map(str.encode, lines))


class Session:
    """One conversation: the server lists its refs, then answers at most one request."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.url = channel.url
        self._buffer = bytearray()
        self._chatter = 0
        self._refs: dict[str, str] | None = None
        self._offers: set[str] = set()
        self._finished = False

    def close(self) -> None:
        self._channel.close(self._finished)

    def _take(self, count: int) -> bytes:
        while len(self._buffer) < count:
            self._buffer += self._channel.read()
        data = bytes(self._buffer[:count])
        del self._buffer[:count]
        return data

    def _section(self) -> Iterator[bytes]:
        """The packets up to the next flush."""
        while (head := self._take(4)) != FLUSH:
            if head.strip(b"0123456789abcdef"):
                said = (head + self._buffer[:80]).decode(errors="replace")
                raise failure("other", self.url, f"it does not answer as git does: {said}")
            packet = self._take(max(int(head, 16) - 4, 0))
            if packet.startswith((b"ERR ", FATAL)):
                raise explain(self.url, packet.removeprefix(b"ERR ").decode(errors="replace"), "other")
            self._chatter += 4 if packet.startswith(DATA) else 4 + len(packet)
            if self._chatter > limits.MAX_CHATTER:
                raise failure("limit", self.url, "too many refs or messages")
            yield packet

    def _lines(self) -> list[str]:
        return [packet.decode(errors="replace").rstrip("\n") for packet in self._section()]

    def _ask(self, request: bytes) -> None:
        self._finished = False
        self._channel.send([request], len(request))

    def refs(self) -> dict[str, str]:
        if self._refs is None:
            lines = self._lines()
            if lines and lines[0].startswith("# service="):
                lines = self._lines()
            if lines[:1] == ["version 2"]:
                self._offers = set(lines)
                self._check_format()
                self._ask(_packets("command=ls-refs\n") + DELIMITER + FLUSH)
                lines = self._lines()
            else:
                self._offers = {offer for line in lines[:2] for offer in line.partition("\0")[2].split()}
                self._check_format()
            pairs = (line.partition("\0")[0].partition(" ") for line in lines)
            self._refs = {name: value for value, _, name in pairs if is_id(value) and value != NO_COMMIT}
            self._finished = True
        return self._refs

    def _check_format(self) -> None:
        if "object-format=sha256" in self._offers:
            raise failure("format", self.url)

    def tip(self) -> str | None:
        return self.refs().get(BRANCH)

    def _agree(self, *wishes: str) -> str:
        if "side-band-64k" not in self._offers:
            raise failure("other", self.url, "its git server is too old")
        return " ".join(wish for wish in ("side-band-64k", *wishes) if wish in self._offers)

    def fetch(
        self, wants: list[str], have: str | None, shallow: bool, write: Callable[[bytes], object]
    ) -> None:
        """Ask for a pack in one round trip. Only with thin-pack does git leave out all that `have` holds."""
        wishes = ("thin-pack", "ofs-delta", "no-progress")
        version_2 = "version 2" in self._offers
        shallow = shallow and (version_2 or "shallow" in self._offers)
        lines = [f"want {want}" for want in wants]
        lines += [*([f"shallow {have}"] if have else []), "deepen 1"] if shallow else []
        ending = [*([f"have {have}\n"] if have else []), "done\n"]
        if version_2:
            self._ask(_packets("command=fetch\n") + DELIMITER + _packets(*wishes, *lines, *ending) + FLUSH)
        else:
            lines[0] += " " + self._agree(*wishes)
            self._ask(_packets(*(line + "\n" for line in lines)) + FLUSH + _packets(*ending))
            if shallow:
                self._lines()  # Where the history was cut.
        size = 0
        for packet in self._section():
            if packet.startswith(DATA):
                size += len(packet)
                limits.check_fetch(size)
                write(packet[1:])
        self._finished = True

    def push(self, old: str | None, new: str, pack: Iterable[bytes], size: int) -> RemoteError | None:
        """Move the branch if it is still at `old`. Returns the rejection, if there is one."""
        if self.tip() != old:
            raise MovedError
        command = (
            _packets(f"{old or NO_COMMIT} {new} {BRANCH}\0 {self._agree('report-status', 'quiet')}") + FLUSH
        )
        self._finished = False
        self._channel.send(chain([command], pack), len(command) + size)
        bands = {DATA: bytearray(), PROGRESS: bytearray()}
        for packet in self._section():
            band = bands.get(packet[:1], bands[PROGRESS])
            band += packet[1:] if len(band) < limits.MAX_CHATTER else b""
        self._finished = True
        report, said = (band.decode(errors="replace") for band in bands.values())
        if "unpack ok" in report and f"ok {BRANCH}" in report and f"ng {BRANCH}" not in report:
            return None
        reason = report.partition(f"ng {BRANCH} ")[2].removesuffix("0000").strip()
        if "hook declined" not in reason and any(sign in (reason + said).lower() for sign in _RACE):
            raise MovedError
        return explain_rejection(self.url, f"{reason}: {said}" if said else reason)
