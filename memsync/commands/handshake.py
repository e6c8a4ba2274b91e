"""The MCP handshake with one server. What a server says is never shown: it may quote a secret."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from http.client import HTTPException
from typing import IO, Any, NamedTuple, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson
import psutil

from memsync import __version__
from memsync.formats.restrictions.switches import members
from memsync.formats.spans import lookup
from memsync.git import programs
from memsync.system.search_path import find_program

_LINE_BYTES = 8 << 20
_SECONDS_TO_END = 2
_CLIENT = {"name": "memsync", "version": __version__}
_PARAMETERS = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": _CLIENT}
_PAGES = 20
_SESSION = "Mcp-Session-Id"
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "User-Agent": f"memsync/{__version__}",
}

T = TypeVar("T")
Outcome = tuple[bool, str]  # all is well, and what happened
Send = Callable[[bytes], Iterable[bytes]]  # sends one message, and gives those that follow
_UNANSWERED = False, "gave no MCP answer"


class Launch(NamedTuple):
    """A server with its references filled in."""

    transport: str
    words: tuple[str, ...]  # the command line, or the URL
    settings: tuple[tuple[str, str], ...]  # all its variables, or its headers
    folder: str
    seconds: float


def shake_hands(launch: Launch, tools: set[str]) -> Outcome:
    """The names of its tools are added to `tools`. A server that does not list them is well all the same."""
    talk = _Talk(tools)
    try:
        if launch.transport == "stdio":
            return _with_program(launch, talk)
        return _in_background(lambda: _with_host(launch, talk)).result(launch.seconds)
    except TimeoutError:
        return talk.outcome or (False, f"did not answer within {launch.seconds:g} s")
    except (OSError, ValueError, HTTPException) as error:
        reason = error.reason if isinstance(error, URLError) else error
        why = getattr(reason, "strerror", None) or type(reason).__name__
        return False, f"cannot be {'started' if launch.transport == 'stdio' else 'reached'}: {why}"


def _in_background(work: Callable[[], T]) -> Future[T]:
    """In a thread that nothing waits for, since a read can block for good."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.readline(_LINE_BYTES), b"")


class _Talk:
    def __init__(self, tools: set[str]) -> None:
        self._tools = tools
        self.outcome: Outcome | None = None  # of the handshake itself

    def over(self, send: Send) -> Outcome:
        reply = _ask(send, "initialize", 1, **_PARAMETERS)
        if reply is None:
            return _UNANSWERED
        if not isinstance(lookup(reply, ("result", "protocolVersion")), str):
            return False, "refused the handshake"
        self.outcome = True, "answers"
        with contextlib.suppress(OSError, ValueError, HTTPException):
            send(orjson.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            if lookup(reply, ("result", "capabilities", "tools"), None) is not None:
                self._tools.update(_tool_names(send))
        return self.outcome


def _ask(send: Send, method: str, id: int, **given: Any) -> Any:
    parameters = {name: value for name, value in given.items() if value is not None}
    for data in send(orjson.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters})):
        with contextlib.suppress(orjson.JSONDecodeError):  # servers log to their output too
            message = orjson.loads(data)
            if lookup(message, ("id",)) == id and "method" not in message:
                return message
    return None


def _tool_names(send: Send) -> Iterator[str]:
    cursor = None
    for page in range(_PAGES):
        reply = _ask(send, "tools/list", 2 + page, cursor=cursor)
        names = (lookup(tool, ("name",)) for tool in members(reply, ("result", "tools")))
        yield from (name for name in names if isinstance(name, str))
        if not (cursor := lookup(reply, ("result", "nextCursor"), None)):
            return


def _with_program(launch: Launch, talk: _Talk) -> Outcome:
    variables, (command, *arguments) = dict(launch.settings), launch.words
    if not os.path.isdir(launch.folder):
        return False, "cannot be started: its working folder is missing"
    named = os.path.join(launch.folder, command) if os.path.dirname(command) else command
    program = find_program(named, variables.get("PATH", os.defpath))
    if not program:
        return False, "cannot be started: its program is not found"
    pipes: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
    }
    process = subprocess.Popen(
        [program, *arguments], cwd=launch.folder, env=variables, start_new_session=True, **pipes
    )
    given, printed = process.stdin, process.stdout
    assert given and printed

    def send(message: bytes) -> Iterable[bytes]:
        with contextlib.suppress(OSError):  # it has ended already
            os.write(given.fileno(), message + b"\n")
        return _lines(printed)

    try:
        outcome = _in_background(lambda: talk.over(send)).result(launch.seconds)
    finally:
        _end(process, given, printed)
    return (
        (False, f"ended with code {process.returncode} and no MCP answer")
        if outcome is _UNANSWERED
        else outcome
    )


def _end(process: subprocess.Popen[bytes], given: IO[bytes], printed: IO[bytes]) -> None:
    """A server ends when its input does, and only so does `docker run` take its container along."""
    children = []
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
    given.close()
    with contextlib.suppress(TimeoutError):
        _in_background(lambda: all(_lines(printed))).result(_SECONDS_TO_END)
    programs.kill(process)
    for child in children:
        with contextlib.suppress(psutil.Error):
            child.kill()


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the headers, and so the secrets, to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


def _events(stream: IO[bytes]) -> Iterator[bytes]:
    return (line[5:].strip() for line in _lines(stream) if line.startswith(b"data:"))


def _with_host(launch: Launch, talk: _Talk) -> Outcome:
    url, headers = launch.words[0], _HEADERS | dict(launch.settings)
    if urlsplit(url).scheme not in ("http", "https"):
        return False, "has no HTTP address"

    def ask(method: str, to: str, data: bytes | None = None) -> Any:
        request = Request(to, data, headers, method=method)
        return build_opener(_NoRedirects).open(request, timeout=launch.seconds)

    def post(message: bytes) -> Iterable[bytes]:
        reply = replies.enter_context(ask("POST", url, message))
        if session := reply.headers[_SESSION]:
            headers[_SESSION] = session
        is_stream = reply.headers.get_content_type() == "text/event-stream"
        return _events(reply) if is_stream else [reply.read(_LINE_BYTES)]

    def post_beside(message: bytes) -> Iterable[bytes]:
        ask("POST", endpoint, message).close()
        return events

    try:
        with contextlib.ExitStack() as replies:
            if launch.transport == "sse":
                events = _events(replies.enter_context(ask("GET", url)))
                endpoint = urljoin(url, next(events, b"").decode())
                if urlsplit(endpoint)[:2] != urlsplit(url)[:2]:
                    return False, "names another host for its messages"
                return talk.over(post_beside)
            outcome = talk.over(post)
        if _SESSION in headers:
            with contextlib.suppress(OSError, HTTPException):
                ask("DELETE", url).close()
        return outcome
    except HTTPError as error:
        # The agent has the token of a sign-in, and we have not.
        if error.code == 401 and not launch.settings:
            return True, "is reached, and asks for a sign-in"
        return False, f"answers with HTTP status {error.code}"
