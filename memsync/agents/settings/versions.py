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
# Where installers put programs, for a run without the user's PATH.
_USUAL = (".local/bin", ".claude/local", ".opencode/bin", ".npm-global/bin", ".bun/bin")


class Install(NamedTuple):
    program: str
    package: str
    folder: str  # in which the agent notes its version whenever it starts
    files: str
    before: str  # a pattern for what stands before the version there

    def find(self, path: str, home: str) -> str:
        usual = (os.path.join(home, *each.split("/")) for each in _USUAL)
        return shutil.which(self.program, path=os.pathsep.join([path, *usual])) or ""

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
        """None if it has never been started. `looked` gets the folders that a new start changes."""
        data = relocated(environment.home, environment.variables, "XDG_DATA_HOME", ".local", "share")
        looked.append(folder := expand(self.folder, {**roots, "data": data}))
        if not (last := max(_dated(files(folder, self.files)), default=(0, ""))[1]):
            return None
        looked += [each for each in upwards(last)[1:] if len(each) > len(folder)]
        with contextlib.suppress(OSError), open(last, "rb") as file:
            if found := re.search((self.before + _VERSION).encode(), file.read(_HEAD_BYTES)):
                return found[1].decode()
        return ""


def _dated(paths: list[str]) -> Iterator[tuple[float, str]]:
    for path in paths:
        with contextlib.suppress(OSError):  # removed meanwhile
            yield os.path.getmtime(path), path


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


INSTALLS = {
    "claude-code": Install(
        "claude", "@anthropic-ai/claude-code", "{root}/projects", "*/*.jsonl", '"version":"'
    ),
    "codex": Install("codex", "@openai/codex", "{root}/sessions", "**/rollout-*.jsonl", '"cli_version":"'),
    "opencode": Install("opencode", "opencode-ai", "{data}/opencode/log", "*.log", " version="),
}
