"""Scratch devices around one real bare repository."""

import glob
import json
import multiprocessing
import os
import random
import shutil
import string
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

import pytest

from memsync.agents.builtin.claude_code import folder_key

PROGRAM = shutil.which("memsync", path=sysconfig.get_path("scripts"))
THREE_AGENTS = "claude-code,codex,gemini-cli"
API = "git@git.example.invalid:team/api.git"
CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
# Tests name memsync's own folders as on Linux. These are the config, data, state and cache elsewhere.
OWN_FOLDERS = (".config/memsync", ".local/share/memsync", ".local/state/memsync", ".cache/memsync")
ELSEWHERE = {
    "darwin": (*["Library/Application Support/memsync"] * 3, "Library/Caches/memsync"),
    "win32": (*["AppData/Local/memsync"] * 3, "AppData/Local/memsync/Cache"),
}
SAME_EVERYWHERE = (
    ".cache/memsync/snapshot",
    ".local/share/memsync/bin",
    ".local/share/memsync/schedule.json",
)


def home_variables(home):
    """On Windows, platformdirs would otherwise ask the system, which names the real user's folders."""
    variables = {"HOME": str(home), "USERPROFILE": str(home)}
    if os.name == "nt":
        for name, folder in (("LOCAL_APPDATA", "Local"), ("APPDATA", "Roaming")):
            variables[f"WIN_PD_OVERRIDE_{name}"] = str(home / "AppData" / folder)
    return variables


def needs_posix(what):
    if os.name == "nt":
        pytest.skip(f"Windows has no {what}")


def remove_tree(path):
    for file in path.glob("**/objects/*/*") if os.name == "nt" else ():
        file.chmod(0o600)  # git's are read-only, and Windows removes no such file
    shutil.rmtree(path)


def fake_token():
    return "ghp" + "_" + "".join(random.choices(string.ascii_letters + string.digits, k=36))


def _entry_point(arguments, environment, folder, streams):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY if number else os.O_RDONLY), number)
    sys.stdin = open(0, closefd=False, encoding="utf-8")  # noqa: SIM115
    sys.argv = [PROGRAM, *arguments]
    from memsync.__main__ import main

    main()


def run_forked(arguments, environment, folder, stdin):
    """The program's entry point in a process of its own, with the imports paid for once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.preload"])
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        for stream, text in zip(streams, (stdin, "", ""), strict=True):
            stream.write_text(text, encoding="utf-8")
        process = context.Process(target=_entry_point, args=(arguments, environment, folder, streams))
        process.start()
        process.join(120)
        process.kill()
        outputs = [stream.read_text(encoding="utf-8") for stream in streams[1:]]
    return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


class Device:
    platform = sys.platform

    def __init__(self, world, name):
        self.world = world
        self.name = name
        self.home = world.root / name
        self.home.mkdir()
        self.named = set()  # the parts of each path that the test has asked for
        self.environment = {**os.environ, **home_variables(self.home)}
        self.environment.pop("PYTEST_CURRENT_TEST", None)

    def run(self, *arguments, code=0, cwd="", stdin="", env=None):
        """Run memsync, check its exit code, and return all that it printed."""
        done = self.process(*arguments, cwd=cwd, stdin=stdin, env=env)
        output = done.stdout + done.stderr
        assert done.returncode == code, output
        assert "Traceback" not in output
        return output

    def process(self, *arguments, cwd="", stdin="", env=None):
        arguments, folder = [str(argument) for argument in arguments], self.home / cwd
        environment = self.environment | (env or {})
        if CAN_FORK and not self.world.installed:
            return run_forked(arguments, environment, folder, stdin)
        command = [PROGRAM, *arguments]
        return subprocess.run(
            command,
            env=environment,
            cwd=folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    def json(self, *arguments, code=0, **options):
        done = self.process(*arguments, "--json", **options)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def setup(self, *arguments, providers="claude-code", extras=False, trusted=True, **options):
        """Join. With `extras` the hooks and the skill are installed too."""
        output = self.run(
            "setup",
            self.world.remote,
            "--name",
            self.name,
            *(("--providers", providers) if providers else ()),
            "--yes",
            *(() if extras else ("--no-hooks", "--no-skill")),
            *arguments,
            **options,
        )
        self.world.joined(self, trusted=trusted)
        return output

    @property
    def id(self):
        return json.loads(self.read(".local/share/memsync/device.key"))["id"]

    def sync(self, **options):
        return self.run(**options)

    def pending(self, **options):
        return self.json("status", **options)["pending"]

    def told(self, *arguments, **options):
        """What `status` prints, and then the facts that it keeps quiet about."""
        notes = self.json("status", *arguments, **options)["notes"]
        facts = (note for note in notes if note.get("level") in ("fact", "news"))
        lines = dict.fromkeys(": ".join(filter(None, (note["text"], note["command"]))) for note in facts)
        printed = self.run("status", *arguments, **options)
        return printed + "".join(f"{line}\n" for line in lines if line not in printed)

    def unknown_to_wipe(self):
        """What is in memsync's own folders, though neither `uninstall --wipe` nor the test has named it."""
        from memsync.commands.undoing.wipe import is_ours

        folders = [folder for folder in map(self.path, OWN_FOLDERS) if not os.path.islink(folder)]
        names = {name for at in folders for name in glob.glob("*", root_dir=at, include_hidden=True)}
        return [name for name in names - self.named - {"bin"} if not is_ours(name)]

    def path(self, name):
        self.named.update(Path(name).parts)
        if self.platform in ELSEWHERE and not str(name).startswith(SAME_EVERYWHERE):
            for linux, here in zip(OWN_FOLDERS, ELSEWHERE[self.platform], strict=True):
                if Path(name).is_relative_to(linux):
                    return self.home / here / Path(name).relative_to(linux)
        return self.home / name

    def write(self, name, content, mode=None):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode:
            path.chmod(mode)
        return path

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def read(self, name):
        return self.path(name).read_bytes().decode()

    def has(self, name):
        return os.path.lexists(self.path(name))

    def remove(self, name):
        path = self.path(name)
        remove_tree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def files(self):
        """Every file outside memsync's own folders, with its bytes and time."""
        paths = (path for path in self.home.rglob("*") if path.is_file())
        theirs = (path for path in paths if "memsync" not in path.relative_to(self.home).parts)
        return {str(path): (path.read_bytes(), path.stat().st_mtime_ns) for path in theirs}

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-C", str(self.path(folder)), *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, folder):
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-q", "--allow-empty", "-m", os.urandom(4).hex())

    def project(self, folder="code/api", url=API):
        """A checkout that Claude Code has opened. Returns its memory folder."""
        if not self.has(f"{folder}/.git"):
            self.path(folder).mkdir(parents=True, exist_ok=True)
            self.git(folder, "init", "-q", "-b", "main")
            if url:
                self.git(folder, "remote", "add", "origin", url)
        self.opened(folder)
        return self.memory(folder)

    def opened(self, folder):
        settings = self.claude_json()
        settings.setdefault("projects", {}).setdefault(self.path(folder).as_posix(), {})
        self.write(".claude.json", json.dumps(settings, indent=2))

    def memory(self, folder="code/api"):
        return f".claude/projects/{folder_key(str(self.path(folder)))}/memory"

    def claude_json(self):
        return json.loads(self.read(".claude.json")) if self.has(".claude.json") else {}

    def servers(self, agent="claude-code"):
        if agent == "codex":
            return tomllib.loads(self.read(".codex/config.toml")).get("mcp_servers", {})
        settings = (
            self.claude_json() if agent == "claude-code" else json.loads(self.read(".gemini/settings.json"))
        )
        return settings.get("mcpServers", {})

    def set_servers(self, **servers):
        """Change Claude Code's servers. None removes one."""
        merged = {name: entry for name, entry in (self.servers() | servers).items() if entry is not None}
        self.write(".claude.json", json.dumps(self.claude_json() | {"mcpServers": merged}, indent=2))

    def skill(self, name, body="Do the thing.\n", root=".claude/skills"):
        self.write(
            f"{root}/{name}/SKILL.md", f"---\nname: {name}\ndescription: The {name} skill\n---\n{body}"
        )
        return f"{root}/{name}"

    def configure(self, text):
        """Add TOML to the config: top-level keys go first, tables last."""
        name = ".config/memsync/config.toml"
        self.write(
            name, f"{self.read(name)}\n{text}\n" if text.startswith("[") else f"{text}\n{self.read(name)}"
        )


class World:
    def __init__(self, root, installed=False):
        self.root = Path(root).resolve()
        self.installed = installed  # every command starts the installed program
        self.remote = self.root / "remote.git"
        self.made, self.members = [], []  # all devices, and those that have joined
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.remote], check=True)

    def devices(self, names):
        new = [Device(self, name) for name in names]
        self.made += new
        return new

    def joined(self, device, trusted=True):
        """The first member vouches for a newcomer, as its owner would. That is one more sync there."""
        if device in self.members:
            return
        has_published = self.remote.exists() and device.id.encode() in self.folders()
        if trusted and self.members and has_published:
            self.members[0].run("devices", "trust", device.id)
        self.members.append(device)

    def folders(self):
        listed = subprocess.run(
            ["git", "-C", self.remote, "ls-tree", "--name-only", "main:devices"], capture_output=True
        )
        return listed.stdout.split()

    def sync(self):
        """Let every device hear from every other."""
        for device in [*self.members, *self.members[:-1]]:
            device.sync()

    def git(self, *arguments):
        return subprocess.run(["git", "-C", self.remote, *arguments], check=True, capture_output=True).stdout

    def commits(self):
        return int(self.git("rev-list", "--all", "--count"))

    def everything(self):
        """Every object that the remote has, reachable or not."""
        return self.git("cat-file", "--batch-all-objects", "--batch")
