"""The three ways of syncing an agent's folder that the benchmark compares, each as whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import homes
from tests.git.servers import Relay

GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n"
SCRIPT = "git add -A; git commit -qm sync; git pull -q --rebase && git push -q"
# Its own message names every file, and outgrows a command line on a large home.
CHEZMOI_CONFIG = '[git]\nautoCommit = true\nautoPush = true\ncommitMessageTemplate = "sync"\n'


class Cost(NamedTuple):
    ms: float
    megabytes: float
    cpu_ms: float
    connections: int = 0
    round_trips: int = 0


class Network(NamedTuple):
    """A host behind a delaying relay."""

    relay: Relay
    repository: Callable[[Path], str]  # the URL of an empty one, which may be that folder
    environment: dict[str, str]
    git_config: str = ""


# A child starts with its parent's peak memory, so a small process of its own starts and times each command.
RUNNER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
cpu = usage.ru_utime + usage.ru_stime
print((time.perf_counter() - started) * 1000, usage.ru_maxrss / 1024, cpu * 1000)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def beside(figure, target, digits=2):
    """A figure, with the most that it should be."""
    if target is None:
        return f"{figure:.{digits}f}"
    return f"{figure:.{digits}f} (target {target}{', **missed**' * (round(figure, digits) > target)})"


def measure(command, environment, folder):
    """Errors are shown only if it fails: even a quiet `git push` prints what the host says."""
    with tempfile.TemporaryFile() as errors:  # a pipe would wait for a shared ssh connection to end
        runner = [sys.executable, "-S", "-c", RUNNER, *command]
        done = subprocess.run(runner, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=errors)
        errors.seek(0)
        assert done.returncode == 0, f"{command} failed: {errors.read().decode(errors='replace')}"
    return Cost(*map(float, done.stdout.split()))


class Tool:
    """Device `a` has the files, and `b` is a new machine."""

    def __init__(self, root, program, scale, seed, network=None, environment=None):
        self.program = program
        self.root = Path(root)
        self.remote = self.root / "remote.git"
        self.url = network.repository(self.remote) if network else str(self.remote)
        self.relay = network and network.relay
        self.extra = (network.environment if network else {}) | (environment or {})
        for device in "ab":
            homes.write(
                self.root / device / ".gitconfig", GIT_CONFIG + (network.git_config if network else "")
            )
        self.run("a", "git", "init", "-q", "--bare", self.remote)
        self.roots = {
            "a": homes.build(self.root / "a", scale, seed),
            "b": homes.clones(self.root / "b", scale, "src"),
        }
        self.note = homes.memory(self.root / "a", self.roots["a"][0]) / "bench.md"
        homes.write(self.note, "- a line of a note that is about two kilobytes long\n" * 40)
        self.edits = 0

    def environment(self, device):
        return {"HOME": str(self.root / device), "PATH": os.environ["PATH"], **self.extra}

    def run(self, device, *command, folder=""):
        if self.relay:
            self.relay.connections = self.relay.round_trips = 0
        cost = measure(list(map(str, command)), self.environment(device), self.root / device / folder)
        if not self.relay:
            return cost
        cost = cost._replace(connections=self.relay.connections, round_trips=self.relay.round_trips)
        time.sleep(4 * self.relay.delay)  # or a goodbye that nobody waited for would count for the next
        return cost

    def edit(self, path=None):
        self.edits += 1
        with (path or self.note).open("a") as file:
            file.write(f"- edit {self.edits}\n")

    def received_note(self):
        return self.root / "b" / self.note.relative_to(self.root / "a")

    def files(self, device):
        folders = (self.root / device / ".claude" / name for name in ("skills", "projects"))
        return sum(path.is_file() for folder in folders for path in folder.rglob("*"))

    def check(self):
        assert self.received_note().read_bytes() == self.note.read_bytes(), "the edit did not arrive"

    def tick(self):
        """What a scheduler runs."""
        return self.sync("a")

    def publish(self):
        return self.sync("a")

    def receive(self):
        return self.sync("b")


class Memsync(Tool):
    options = ("--providers", "claude-code", "--no-hooks", "--no-skill", "--yes")

    def first(self):
        """With the defaults: encrypted on a network remote, and with settings."""
        cost = self.run("a", self.program, "setup", self.url, "--name", "a", *self.options)
        shown = subprocess.run([self.program, "key", "show"], env=self.environment("a"), capture_output=True)
        self.key = "" if shown.returncode else shown.stdout.decode().strip()
        return cost

    def join(self):
        self.extra["MEMSYNC_KEY"] = self.key
        cost = self.run("b", self.program, "setup", self.url, "--name", "b", *self.options)
        if not self.extra.pop("MEMSYNC_KEY"):
            self.run("a", self.program, "devices", "trust", "b", "--yes")
        return cost

    def tick(self):
        return self.run("a", self.program, "hook", "timer")

    def sync(self, device):
        return self.run(device, self.program)

    def received_note(self):
        return homes.memory(self.root / "b", self.roots["b"][0]) / self.note.name


class GitScript(Tool):
    def first(self):
        script = 'git init -q; git add -A; git commit -qm first; git remote add origin "$0"'
        script += "; git push -qu origin main"
        return self.run("a", "sh", "-c", script, self.url, folder=".claude")

    def join(self):
        return self.run("b", "git", "clone", "-q", self.url, ".claude")

    def sync(self, device):
        return self.run(device, "sh", "-c", SCRIPT, folder=".claude")


class Chezmoi(Tool):
    def first(self):
        homes.write(self.root / "a/.config/chezmoi/chezmoi.toml", CHEZMOI_CONFIG)
        self.extra["GIT_CONFIG_PARAMETERS"] = "'push.autoSetupRemote=true'"
        script = '"$0" init && "$0" git -- remote add origin "$1" && "$0" add ~/.claude 2>/dev/null'
        return self.run("a", "sh", "-c", script, self.program, self.url)

    def join(self):
        return self.run(
            "b", "sh", "-c", '"$0" init --apply "$1" 2>/dev/null', self.program, f"file://{self.url}"
        )

    def sync(self, device):
        return self.run(
            device, "sh", "-c", '"$0" "$1" 2>/dev/null', self.program, "re-add" if device == "a" else "update"
        )
