"""One agent's process that stays open for several turns, spoken to as an editor would."""

import itertools
import json
import subprocess
import sys

from memsync.formats import documents
from tests.conformance import mock_model
from tests.conformance.harness import GEMINI_SETTINGS, TURNS
from tests.conformance.test_later_agents import API, OFFLINE
from tests.conformance.test_later_agents import TURNS as LATER

_STREAMS = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
COMMANDS = {
    "claude-code": ["claude", "-p", "--allowedTools=Write", *_STREAMS],
    "codex": ["codex", "-c", "model=mock", *TURNS["codex"][0][-4:], "app-server"],
    "gemini-cli": [*TURNS["gemini-cli"][0], "--acp"],
    "opencode": ["opencode", "acp"],
    "copilot": ["copilot", "--acp"],
    "qwen-code": [*LATER["qwen-code"][:-1], "--acp"],
    "pi": [*LATER["pi"][:-1], "--mode", "rpc"],
}


class Session:
    def __init__(self, sandbox, device, agent, cwd, script=()):
        self._agent, self._ids, folder = agent, itertools.count(1), str(device.path(cwd))
        steps, self._log = (device.world.root / f"{device.name}.{name}" for name in ("steps", "requests"))
        steps.write_text(json.dumps(list(script)))
        if agent == "gemini-cli":
            name = ".gemini/settings.json"
            device.write(name, documents.edit(device.path(name).read_bytes(), "jsonc", GEMINI_SETTINGS))
        elif agent == "pi":
            mock = {"baseUrl": API, "api": "openai-completions", "apiKey": "-", "models": [{"id": "mock"}]}
            device.write(".pi/agent/models.json", json.dumps({"providers": {"mock": mock}}))
        served = [sys.executable, "-I", mock_model.__file__, steps, self._log, *COMMANDS[agent]]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = sandbox.start(device, *served, cwd=cwd, env=OFFLINE, **streams)
        if agent == "codex":
            self._call("initialize", clientInfo={"name": "test", "version": "1"})
            self._send(method="initialized")
            free = {"sandbox": "danger-full-access", "approvalPolicy": "never"}
            self._id = self._call("thread/start", cwd=folder, **free)["thread"]["id"]
        elif agent not in ("claude-code", "pi"):
            self._call("initialize", protocolVersion=1, clientCapabilities={})
            self._id = self._call("session/new", cwd=folder, mcpServers=[])["sessionId"]

    def turn(self, text):
        """The turn's last request to the model, as JSON text."""
        parts = [{"type": "text", "text": text}]
        if self._agent == "claude-code":
            self._send(type="user", message={"role": "user", "content": parts})
            self._await("type", "result")
        elif self._agent == "pi":
            self._send(type="prompt", message=text)
            self._await("type", "agent_settled")
        elif self._agent == "codex":
            self._call("turn/start", threadId=self._id, input=parts)
            self._await("method", "turn/completed")
        else:
            self._call("session/prompt", sessionId=self._id, prompt=parts)
        *_, last = (line for line in self._log.read_text().splitlines() if json.loads(line).get("tools"))
        assert text in last
        return last

    def _send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def _await(self, key, value):
        messages = (json.loads(line) for line in self._process.stdout if line.startswith("{"))
        return next(each for each in messages if each.get(key) == value)

    def _call(self, method, **params):
        self._send(jsonrpc="2.0", id=(number := 1000 + next(self._ids)), method=method, params=params)
        reply = self._await("id", number)
        assert "result" in reply, reply
        return reply["result"]
