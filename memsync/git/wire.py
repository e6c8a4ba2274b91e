"""One conversation with a git service: the list of refs that it opens with, and the limits on its answers.

The list is read here because an idle sync needs nothing else, and loading dulwich's client would make it
take 1.3 times as long over ssh, and twice the CPU (tests/benchmarks/peers.py).
To fetch or push, dulwich's client takes the conversation over through `read` and `write`.
"""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from memsync.git import limits
from memsync.git.bare import BRANCH, SIDE, is_id
from memsync.git.failures import RemoteError, explain, failure

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
FLUSH = b"0000"
DATA, PROGRESS, FATAL = b"\1", b"\2", b"\3"
LIST_REFS = b"0014command=ls-refs\n00010000"


class _SentError(Exception):
    """Stops a client whose request is on its way."""


class Session(ABC):
    """Every method raises RemoteError, and none waits forever."""

    def __init__(self, url: str, service: str) -> None:
        self.url, self.service = url, service
        self.offers: set[bytes] = set()
        self.said = bytearray()  # What the server and its hooks print for a person.
        self.finished = False  # The server has answered all that was asked.
        self.listed_at = 0.0  # When the refs came, by the clock that goes on while the machine sleeps.
        self._stops_when_sent = self._is_sent = False
        self._worker: threading.Thread | None = None
        self._error: Exception | None = None
        self._refs: dict[str, str] | None = None
        self._chatter = self._keepalives = 0
        self._received, self._for_client, self._request = bytearray(), bytearray(), bytearray()

    @abstractmethod
    def receive(self) -> bytes:
        """At least one byte."""

    @abstractmethod
    def send(self, request: bytes) -> None: ...

    @abstractmethod
    def wait_on(self) -> None:
        """Start the timeout anew."""

    @abstractmethod
    def close(self) -> None: ...

    def meanwhile(self, step: Callable[[], object]) -> None:
        """Take one step in the background. Until `catch_up`, the session may only be closed."""

        def work() -> None:
            try:
                step()
            except Exception as error:
                self._error = error

        if not self._worker:
            self._worker = threading.Thread(target=work, daemon=True)
            self._worker.start()

    def is_busy(self) -> bool:
        return bool(self._worker and self._worker.is_alive())

    def catch_up(self) -> None:
        if self._worker:
            self._worker.join()
            self._worker = None
        if self._error:
            raise self._error

    def not_git(self, said: str) -> RemoteError:
        return failure("other", self.url, f"it does not answer as git does: {said}")

    def _packet(self) -> bytes:
        """The next packet, with the four digits of its length."""
        while len(self._received) < 4:
            self._received += self.receive()
        if self._received[:4].strip(b"0123456789abcdef"):
            raise self.not_git(self._received[:84].decode(errors="replace"))
        size = max(int(self._received[:4], 16), 4)
        while len(self._received) < size:
            self._received += self.receive()
        packet = _take(self._received, size)
        if packet.startswith((b"ERR ", FATAL), 4):
            raise explain(self.url, packet[4:].removeprefix(b"ERR ").decode(errors="replace"), "other")
        self._chatter += 4 if self.service == FETCH and packet.startswith(DATA, 4) else size
        if self._chatter > limits.MAX_CHATTER:
            raise failure("limit", self.url, "too many refs or messages")
        if packet[4:] == DATA and self._keepalives < limits.MAX_KEEPALIVES:
            self._keepalives += 1
            self.wait_on()
        if packet.startswith(PROGRESS, 4):
            self.said += packet[5:]
        return packet

    def _section(self) -> list[bytes]:
        """The packets up to the next flush. They are kept, so that the client can read them again."""
        packets = [each for each in iter(self._packet, FLUSH) if each[4:] != b"version 1\n"]
        if packets and packets[0].startswith(b"# service=", 4):  # Over HTTP, a heading comes first.
            packets = list(iter(self._packet, FLUSH))
        self._for_client += b"".join(packets) + FLUSH
        return [each[4:].rstrip(b"\n") for each in packets]

    def refs(self) -> dict[str, str]:
        if self._refs is None:
            lines = self._section()
            # Version 0 takes a round trip less, but an ssh connection that git opened imposes version 2.
            is_version_2 = lines[:1] == [b"version 2"]
            self.offers = set(lines if is_version_2 else b"".join(lines[:1]).partition(b"\0")[2].split())
            if b"object-format=sha256" in self.offers:
                raise failure("format", self.url)
            if is_version_2:
                self.send(LIST_REFS)
                lines = self._section()
            pairs = (line.partition(b"\0")[0].decode(errors="replace").partition(" ") for line in lines)
            self._refs = {name: value for value, _, name in pairs if is_id(value) and value.strip("0")}
            self.finished, self.listed_at = True, time.time()
        return self._refs

    def tip(self) -> str | None:
        return self.refs().get(BRANCH)

    def side_refs(self) -> dict[str, str]:
        return {ref.removeprefix(SIDE): tip for ref, tip in self.refs().items() if ref.startswith(SIDE)}

    def send_ahead(self, client: Callable[[], object]) -> None:
        """Run a client until it has sent its request. When it is run again, it gets the answer to that."""
        listing, self._stops_when_sent = bytes(self._for_client), True
        with suppress(_SentError):
            client()
        self._for_client[:], self._stops_when_sent = listing, False

    def write(self, data: bytes) -> None:
        """A request is held until its answer is read, so that it travels as one message or HTTP request."""
        if not self._for_client:  # Otherwise the client asks for the refs, which are already waiting for it.
            self._request += data

    def read(self, count: int) -> bytes:
        if self._request:
            request = _take(self._request, len(self._request))
            if not self._is_sent:
                self.send(request)
            self._is_sent = self._stops_when_sent
            if self._stops_when_sent:
                raise _SentError
        while len(self._for_client) < count:
            self._for_client += self._packet()
        return _take(self._for_client, count)


def _take(buffer: bytearray, count: int) -> bytes:
    data = bytes(buffer[:count])
    del buffer[:count]
    return data
