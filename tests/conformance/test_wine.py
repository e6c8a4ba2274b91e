"""Python for Windows runs memsync under Wine, as a device beside one on Linux. There is no git in Wine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.automate.helpers import STATE, requests, until
from tests.conformance import foreign
from tests.conformance.harness import Network
from tests.world import API, THREE_AGENTS, Device, fake_token

WINE = Path("/usr/lib/wine")
HOME = "wine/drive_c/users/ann"
MAIN = ".claude/CLAUDE.md"
PYTHON = r"C:\venv\Scripts\python.exe"
MEMSYNC = r"C:\venv\Scripts\memsync.exe"
DEADLINE = 300  # seconds
# An agent reads a hook's output to its end. With the lock held, that comes only if the worker is detached.
AGENT = """
import contextlib, os, subprocess, sys
from memsync.system.environment import Paths
from memsync.system.lock import Lock
given = sys.stdin.buffer.read()
with Lock(os.path.join(Paths.find().state, "lock")) if sys.argv[2:] else contextlib.nullcontext():
    done = subprocess.run(sys.argv[1], shell=True, input=given, capture_output=True, check=True)
sys.stdout.buffer.write(done.stdout + done.stderr)
"""


@pytest.fixture(autouse=True)
def installed_programs():
    if not (foreign.has_windows() and (WINE / "wine64").exists()):
        pytest.fail(f"install Debian's wine64, and run `{foreign.COMMAND}`", pytrace=False)


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A Windows of its own, with no network, and this checkout installed by pip."""

    def __init__(self, root):
        self.root, self._network = root, Network()
        python = on_windows(foreign.WINDOWS)
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "USER": "ann",
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(root / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # these would ask for downloads
            "WINEPATH": rf"{python};{python}\Library\bin",
            **{name: value for name, value in os.environ.items() if name.startswith("MEMSYNC_")},
        }

    def install(self):
        (self.root / "wine").mkdir()
        self._manage("wineserver", "--persistent")
        self._manage("wine64", "winecfg", "/v", "win10")
        self.run(
            foreign.WINDOWS / "python.exe",
            "-m",
            "venv",
            "--system-site-packages",
            "--without-pip",
            r"C:\venv",
        )
        source = self.root / "source"
        shutil.copytree(foreign.CHECKOUT / "memsync", source / "memsync")
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(foreign.CHECKOUT / name, source)
        self.run(PYTHON, "-m", "pip", "install", "--no-index", "--no-build-isolation", on_windows(source))

    def _manage(self, program, *words):
        """With no pipes, since Wine's services keep the streams of the program that starts them."""
        command = [*self._network.enter, WINE / program, *words]
        subprocess.run(command, env=self._variables, stdin=subprocess.DEVNULL, check=True)

    def process(self, *command, folder=None, stdin=""):
        words = [*self._network.enter, WINE / "wine64", *map(str, command)]
        streams = {"input": stdin, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(
            words, env=self._variables, cwd=folder or self.root, timeout=DEADLINE, **streams
        )

    def run(self, *command, **options):
        done = self.process(*command, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pytest(self, *words):
        options = ("-q", "--assert=plain", "-p", "no:cacheprovider")
        return self.run(PYTHON, "-B", "-m", "pytest", *options, *words, folder=foreign.CHECKOUT)

    def close(self):
        self._manage("wineserver", "--kill")  # the processes of this prefix alone
        self._network.close()


class Laptop(Device):
    platform = "win32"

    def __init__(self, world, wine):
        super().__init__(world, "windows")
        self.wine, self.home = wine, wine.root / HOME

    def process(self, *arguments, cwd="", stdin="", env=None):
        words = (on_windows(each) if isinstance(each, Path) else each for each in arguments)
        return self.wine.process(MEMSYNC, *words, folder=self.path(cwd), stdin=stdin)

    def fire(self, settings, event, *locked):
        """Run an installed hook through cmd. Returns its answer."""
        ((hook,),) = (group["hooks"] for group in json.loads(self.read(settings))["hooks"][event])
        payload = json.dumps({"session_id": "s1", "cwd": r"c:\users\ann\code\api"})
        return self.wine.run(PYTHON, "-c", AGENT, hook["command"], *locked, stdin=payload)

    def settle(self):
        until(lambda: not requests(self))


@pytest.fixture
def wine(tmp_path):
    made = Wine(tmp_path)
    try:
        made.install()
        yield made
    finally:
        made.close()


def test_a_windows_laptop_beside_a_linux_one(world, wine):
    (a,), w, token = world.devices("a"), Laptop(world, wine), fake_token()
    memory = a.project()
    a.write(MAIN, "- first é\n")
    a.write(f"{memory}/MEMORY.md", "- a note from Linux\n")
    for name in ("deploy", "review"):
        a.skill(name)
    a.set_servers(docs={"command": "npx", "args": ["-y", "docs"], "env": {"TOKEN": token}})
    a.setup(providers=THREE_AGENTS)

    # The terminal spells the drive one way, and VS Code the other.
    keys = [f"{drive}:/users/ann/code/api" for drive in "Cc"]
    own = [{"mcpServers": {name: {"type": "http", "url": f"https://{name}.invalid"}}} for name in "xy"]
    w.write(".claude.json", json.dumps({"projects": dict(zip(keys, own, strict=True))}))
    w.path("code/api").mkdir(parents=True)
    w.git("code/api", "init", "-q")
    w.git("code/api", "remote", "add", "origin", API)
    w.setup(providers=THREE_AGENTS, extras=True)
    w.configure("[hooks]\nbudget = 60")
    w.sync()
    notes = ".claude/projects/C--users-ann-code-api/memory/MEMORY.md"
    assert w.read(MAIN) == w.read(".codex/AGENTS.md") == "- first é\n"
    assert w.read(notes) == "- a note from Linux\n" and w.has(".agents/skills/deploy/SKILL.md")
    assert w.servers()["docs"]["args"] == ["/c", "npx", "-y", "docs"]
    servers = {key: set(each["mcpServers"]) for key, each in w.claude_json()["projects"].items()}
    assert servers == {key: {"x", "y"} for key in keys}

    # The hook returns while its worker, which has no console, goes on.
    w.write(MAIN, "- first é\r\n- from Windows\r\n")
    w.remove(".claude/skills/deploy")
    assert w.fire(".claude/settings.json", "SessionEnd", "locked") == ""
    until(lambda: b"from Windows" in world.everything())
    w.settle()
    a.sync()
    assert a.read(MAIN) == "- first é\n- from Windows\n" and not a.has(".claude/skills/deploy/SKILL.md")

    a.append(MAIN, "- third 😀\n")
    a.run("save", "--type", "decision", "--topic", "storage", "Backups go to the medlar bucket.")
    a.sync()
    w.append(notes, "- a note from Windows\n")
    told = json.loads(w.fire(".codex/hooks.json", "SessionStart"))["hookSpecificOutput"]["additionalContext"]
    assert "- third 😀" in told and "medlar" in told
    w.settle()
    assert w.run("hook", "timer") == "" and "medlar" in w.run("search", "bucket")
    a.append(MAIN, "- fourth 😀\n")
    a.sync()
    assert "fourth" in w.run("diff") and w.json("status")["changes"]
    assert "from Windows" in a.read(f"{memory}/MEMORY.md") and token.encode() not in world.everything()
    assert "Traceback" not in w.read(f"{STATE}/hooks.log")
    assert "type this in PowerShell: C:/venv/Scripts/python.exe -P -m pip" in w.run("update", code=1)

    # Windows looks for a program in the working folder first, where a clone may have brought one.
    w.write("code/api/CLAUDE.local.md", "- mine\n")
    shutil.copy(wine.root / "wine/drive_c/windows/system32/hostname.exe", w.path("code/api/git.exe"))
    assert "git is not installed" in w.process("status", cwd="code/api").stdout

    # What the workflow selects on Windows can be collected there.
    assert "cli/test_sync.py::" in wine.pytest("--collect-only", "@tests/portable.txt")
    assert "1 passed" in wine.pytest("tests/reliability/test_platforms.py", "-k", "wraps_another")
