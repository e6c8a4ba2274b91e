"""What an agent tells a hook, what a hook answers, and all that an end hook does. None prompts or fails.

This uses the C modules under `json` and `threading`. The public ones make the end hook 1.64 and 1.28 times
as slow, or 1.08 and 1.04 times where the installer's script has imported `re` already.
"""

import _json
import _thread
import os
import sys

from memsync.errors import MemsyncError
from memsync.events import END
from memsync.fast.log import Logged
from memsync.fast.plain_json import parse
from memsync.fast.queue import IN_WORKER, Request
from memsync.fast.snapshot import Snapshot, replies
from memsync.fast.turn import is_due
from memsync.system.environment import Environment, Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memsync.fast.routes import Finder


_PATIENCE = 0.3  # seconds, for a caller that never closes the stream
_LONGEST = 4 * 1024 * 1024
_SESSION_FIELDS = ("session_id", "sessionId", "conversation_id", "conversationId")


class Hook:
    def __init__(
        self, event: str, agent: str, environment: Environment, find: "Finder | None" = None
    ) -> None:
        self.environment = environment
        self.snapshot = Snapshot.load(environment)
        self.paths = self.snapshot.paths if self.snapshot else Paths.find()
        self._input = _parse(_read_input())
        self.request = read_request(event, agent, self._input, environment)
        if find and self.paths.spaces() and not environment.get(IN_WORKER):
            from memsync.fast.routes import route

            try:
                space = route(environment, self.paths.of(""), self.request, find)
            except MemsyncError:  # a claim cannot be read; a sync that knows of no session reports that
                space, self.request = "", Request(agent=agent)
            self.environment, self.paths = environment.in_space(space), self.paths.of(space)
            self.snapshot = Snapshot.load(self.environment)

    def should_sync(self) -> bool:
        return not self.environment.get(IN_WORKER) and os.path.exists(self.paths.config)

    def spaces(self) -> list[Paths]:
        """Those whose memory the session has."""
        return [self.paths, *([self.paths.of("")] if self.request.with_default else [])]

    def logged(self) -> Logged:
        return Logged(self.paths, f"{self.request.event} {self.request.agent}")

    def reply(self) -> "dict[str, Any]":
        """The members of the agent's `Reply`; none for an agent that memsync does not know."""
        return self._replies().get(self.request.agent, {})

    def _replies(self) -> "dict[str, dict[str, Any]]":
        return (self.snapshot and self.snapshot.replies) or replies()

    def credit(self) -> "dict[str, Any] | None":
        """Credit the app that ran the hook, whoever it was installed for, and give that app's `Reply`.

        None if another hook has served the app already.
        """
        request, installed_for = self.request, self.request.agent
        for agent, reply in self._replies().items():
            field, text = reply.get("sign") or ("", "")
            if field and field in self._input and text in str(self._input[field]).lower():
                from memsync.fast.twice import is_echo

                request.agent = agent
                if is_echo(self.paths, request, installed_for):
                    return None
                return reply | {"start": reply["signed_start"] or reply["start"], "prompt": None}
        return self.reply()

    def say(self, text: str) -> None:
        if text:
            sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
            sys.stdout.flush()


def end(event: str, agent: str, environment: Environment, find: "Finder") -> None:
    hook = Hook(event, agent, environment, find)
    if hook.should_sync():
        with hook.logged():
            if (reply := hook.credit()) is not None:
                if event == END or is_due(hook.snapshot, hook.request):
                    hook.request.submit(hook.paths, environment)
                hook.say(reply.get("other", ""))


def read_request(event: str, agent: str, fields: dict[str, object], environment: Environment) -> Request:
    def first(*values: object) -> str:
        return next((each for each in values if each and isinstance(each, str) and "\0" not in each), "")

    roots = fields.get("workspace_roots") or fields.get("workspacePaths")
    folder = first(*(roots if isinstance(roots, list) else ()), fields.get("cwd"))
    folders = filter(os.path.isdir, (os.path.join(environment.folder, folder), environment.folder))
    folder = next(map(os.path.realpath, folders), "")
    request = Request(folder, event, agent)
    request.session = first(*map(fields.get, _SESSION_FIELDS))[:200]
    request.transcript = first(*map(fields.get, ("transcript_path", "transcriptPath")))
    # On Windows the parent is a launcher, which ends with the hook.
    request.pid = 0 if os.name == "nt" else os.getppid()
    return request


def _read_input() -> bytes:
    if os.isatty(0):
        return b""
    data = bytearray()

    def read() -> None:
        try:
            while chunk := os.read(0, 65536):
                if len(data) < _LONGEST:
                    data.extend(chunk)
        except OSError:
            pass

    wait_for(read, _PATIENCE)
    return bytes(data)


def wait_for(work: "Callable[[], object]", seconds: float) -> None:
    """Work that takes longer goes on in its thread, until the hook's process ends."""
    done = _thread.allocate_lock()

    def run() -> None:
        try:
            work()
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    done.acquire(timeout=seconds)


def _parse(data: bytes) -> dict[str, object]:
    value = parse(data)
    return value if isinstance(value, dict) else {}


def answer(form: "dict[str, Any]", parts: list[str], warning: str, *, new_skills: bool) -> str:
    """Fill in a `Reply.start`. The `parts` are for the model, and `warning` is for the person too."""
    quote, context = _json.encode_basestring_ascii, "\n\n".join(filter(None, (*parts, warning)))
    if not form or not (context or (new_skills and "{new_skills}" in str(form))):
        return context
    values = {"{context}": context, "{warning}": warning, "{new_skills}": new_skills}

    def spell(value: "Any") -> str:
        if isinstance(value, dict):
            members = (f"{quote(key)}:{text}" for key in value if (text := spell(value[key])))
            return "{" + ",".join(members) + "}"
        if isinstance(value, list):
            return "[" + ",".join(map(spell, value)) + "]"
        value = values.get(value, value)
        return "true" if value is True else quote(value) if value else ""

    return spell(form)
