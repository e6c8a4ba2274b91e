"""Which version of an agent this device has. The agent is never run for that."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from memsync.agents.lookup import expand, relocated
from memsync.agents.table import Roots
from memsync.agents.transcripts import files
from memsync.system.environment import Environment, upwards
from memsync.system.writes import read_if_there

_VERSION = r"(\d+\.\d+\.\d+)"
_HEAD_BYTES = 1 << 20
_LAST_STARTS = 10  # a session that was left at once names no version
# Where installers put programs, for a run without the user's PATH.
_USUAL = (".local/bin", ".claude/local", ".opencode/bin", ".npm-global/bin", ".bun/bin")


class Install(NamedTuple):
    program: str
    package: str
    folder: str  # in which the agent notes its version whenever it starts
    files: str
    before: str  # a pattern for what stands before the version there

    def find(self, path: str, home: str, known: str) -> str:
        """Where it was last found comes before the usual folders, which may hold one that is left over."""
        usual = [os.path.join(home, *each.split("/")) for each in _USUAL]
        folders = [path, *([os.path.dirname(known)] if known else ()), *usual]
        return shutil.which(self.program, path=os.pathsep.join(folders)) or known

    def of_program(self, program: str, looked: list[str]) -> str:
        """From its package, or from the name of an installer's folder. `looked` gets the files that tell."""
        real = os.path.realpath(program)
        beside = os.path.join(os.path.dirname(real), "node_modules", self.package)  # a script that starts it
        for path in (os.path.join(each, "package.json") for each in (beside, *upwards(real)[1:])):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                about = orjson.loads(read_if_there(path, _HEAD_BYTES) or b"")
                if about["name"] == self.package and (found := re.match(_VERSION, about["version"])):
                    looked.append(path)
                    return found[1]
        named = rf"(?:{self.program}(?:-code)?(?:@\w+)?(?:/versions)?|standalone/releases)[/-]{_VERSION}"
        return found[1] if (found := re.search(named, real.replace(os.sep, "/"))) else ""

    def of_last_start(self, roots: Roots, environment: Environment, looked: list[str]) -> str | None:
        """None if it has never been started. `looked` gets the paths that a new start changes."""
        data = relocated(environment.home, environment.variables, "XDG_DATA_HOME", ".local", "share")
        looked.append(folder := expand(self.folder, {**roots, "data": data}))
        if not (paths := [path for _, path in sorted(_dated(files(folder, self.files)), reverse=True)]):
            return None
        above = {each for parent in {*map(os.path.dirname, paths)} for each in upwards(parent)}
        looked += [paths[0], *(each for each in above if len(each) > len(folder))]
        return next(filter(None, map(self._last_in, paths[:_LAST_STARTS])), "")

    def _last_in(self, path: str) -> str:
        """Later starts append to a log, and to a session that is resumed."""
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
            file.seek(max(len(head), os.path.getsize(path) - _HEAD_BYTES))
            return str(re.findall((self.before + _VERSION).encode(), head + file.read())[-1], "ascii")
        return ""


def _dated(paths: list[str]) -> Iterator[tuple[float, str]]:
    for path in paths:
        with contextlib.suppress(OSError):  # removed meanwhile
            yield os.path.getmtime(path), path


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


INSTALLS = {
    "claude-code": Install(
        "claude",
        "@anthropic-ai/claude-code",
        "{root}/projects",
        "*/*.jsonl",
        r'"sessionId":"[\w-]+","version":"',
    ),
    "codex": Install("codex", "@openai/codex", "{root}/sessions", "**/rollout-*.jsonl", '"cli_version":"'),
    "opencode": Install(
        "opencode", "opencode-ai", "{data}/opencode/log", "*.log", r"(?:service=default|slug=\S+) version="
    ),
}
