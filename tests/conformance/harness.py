"""Real agents on a scratch device: its home, a cleared environment, and a network of loopback alone."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

from memsync.formats import documents
from tests.conformance import install, mock_mcp, mock_model
from tests.conformance.mock_model import URL

AGENTS = ("claude-code", "codex", "gemini-cli", "opencode", "copilot")
DEADLINE = 240  # seconds; only a hung program reaches it

_OPENCODE = {
    "model": "mock/mock",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
    },
}
GEMINI_SETTINGS = {
    ("security", "auth", "selectedType"): "gemini-api-key",
    ("privacy", "usageStatisticsEnabled"): False,
}
_CODEX = f'model_providers.mock={{name="mock", base_url="{URL}/v1", wire_api="responses"}}'
VARIABLES = {
    "LANG": "C.UTF-8",
    "NO_COLOR": "1",
    "DO_NOT_TRACK": "1",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "GEMINI_API_KEY": "dummy",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
    "COPILOT_MODEL": "mock",
    "COPILOT_OFFLINE": "true",
    "COPILOT_AUTO_UPDATE": "false",
    "OPENCODE_CONFIG_CONTENT": json.dumps(_OPENCODE),
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "npm_config_offline": "true",  # with a plugin, OpenCode would retry an install for over a minute
}
# One headless turn: what comes before a test's own options, and what comes before the prompt.
TURNS = {
    "claude-code": (["claude"], ["-p"]),
    "codex": (["codex", "exec", "--trust", "-m", "mock", "-c", "model_provider=mock", "-c", _CODEX], []),
    "gemini-cli": (["gemini", "-m", "gemini-2.5-flash"], ["-p"]),
    "opencode": (["opencode", "run"], []),
    "copilot": (["copilot", "-s"], ["-p"]),
}


def mock_server(name, *arguments):
    """The command and arguments of an MCP server that offers the tool `<name>_tool`."""
    return {"command": sys.executable, "args": [mock_mcp.__file__, name, *arguments]}


@dataclass
class Outcome:
    stdout: str
    stderr: str
    requests: list  # the bodies that the model received

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def prompt(self):
        """The first request of the turn itself, as JSON text. Side requests offer no tools."""
        return json.dumps(next(filter(lambda request: request.get("tools"), self.requests)))


class Network:
    """A network namespace that lasts as long as this object, so that programs in it can meet."""

    def __init__(self):
        as_root = os.geteuid() == 0
        self._holder = subprocess.Popen(
            ["unshare", "-n" if as_root else "-rn", "sh", "-c", "ip link set lo up && echo up && exec cat"],
            env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"up\n", "`unshare` could not make a network namespace"
        user = [] if as_root else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", "--target", str(self._holder.pid), "--net", *user, "--"]

    def close(self):
        self._holder.communicate()


class Sandbox:
    """Runs programs as a `tests.world.Device`. `cwd` is relative to that device's home."""

    def __init__(self):
        self.network = Network()
        self._started = []

    def start(self, device, *command, cwd="", env=None, **streams):
        """Start a program in the background. Its process group is ended with the test."""
        temporary = device.world.root / f"{device.name}.tmp"
        temporary.mkdir(exist_ok=True)
        environment = {
            "HOME": str(device.home),
            "PATH": os.pathsep.join([str(install.BIN), sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "TMPDIR": str(temporary),
        }
        process = subprocess.Popen(
            [*self.network.enter, *map(str, command)],
            cwd=device.path(cwd),
            env=VARIABLES | environment | (env or {}),
            start_new_session=True,
            **({"stdin": subprocess.DEVNULL} | streams),
        )
        self._started.append(process)
        return process

    def run(self, device, *command, cwd="", env=None, stdin="", script=(), code=0):
        """Run a program to its end beside the mock model, and check its exit code (None: any)."""
        names = ("steps", "log", "in", "out", "err")
        with tempfile.TemporaryDirectory() as scratch:
            steps, log, given, out, err = (Path(scratch, name) for name in names)
            steps.write_text(json.dumps(list(script)))
            given.write_text(stdin, encoding="utf-8")
            log.touch()
            served = [sys.executable, "-I", mock_model.__file__, steps, log, *command]
            # Files, not pipes: a child that outlives the program must not hold the test up.
            with given.open() as reading, out.open("w") as output, err.open("w") as errors:
                streams = {"stdin": reading, "stdout": output, "stderr": errors}
                status = self.start(device, *served, cwd=cwd, env=env, **streams).wait(DEADLINE)
            requests = [json.loads(line) for line in log.read_bytes().splitlines()]
            outcome = Outcome(out.read_text("utf-8"), err.read_text("utf-8"), requests)
        assert code in (None, status), outcome.output
        return outcome

    def turn(self, device, agent, prompt="hello", options=(), **more):
        """One headless turn of an agent. `script` is what the model answers (see mock_model.py)."""
        if agent == "gemini-cli":  # it takes its way of signing in from this file alone
            name = ".gemini/settings.json"
            old = device.path(name).read_bytes() if device.has(name) else None
            if old != (new := documents.edit(old, "jsonc", GEMINI_SETTINGS)):
                device.write(name, new)
        program, before_prompt = TURNS[agent]
        resumes = any(each.startswith(("--continue", "--resume")) for each in options)
        if agent == "copilot" and not resumes:  # it refuses the two together
            options = ["--trust-folder", *options]
        outcome = self.run(device, *program, *options, *before_prompt, prompt, **more)
        assert outcome.requests, outcome.output
        return outcome

    def close(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        self.network.close()


def server_starts(device):
    """What each start of the mock MCP server received on this device."""
    name = "mcp-starts.jsonl"
    return [json.loads(line) for line in device.read(name).splitlines()] if device.has(name) else []
