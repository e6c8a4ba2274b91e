"""`doctor --servers`, on servers of the test's own."""

import json
import os
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue

import psutil
import pytest

from memsync.commands.handshake import Launch, shake_hands
from tests.conformance.harness import mock_server, server_starts
from tests.conformance.mock_mcp import result_of
from tests.world import THREE_AGENTS, fake_token


class Remote(BaseHTTPRequestHandler):
    def begin(self, status, kind="text/event-stream", **headers):
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.begin(200)
        self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        with suppress(Empty, OSError):
            while True:
                self.wfile.write(b"data: %s\n\n" % self.server.answers.get(timeout=2))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            self.begin(202)
            return
        answer = json.dumps(
            {"jsonrpc": "2.0", "id": request["id"], "result": result_of(request, "x")}
        ).encode()
        bodies = {"/json": answer, "/stream": b"data: %s\n\n" % answer, "/page": b"<html>"}
        if self.path == "/messages":
            self.server.answers.put(answer)
            self.begin(202)
        elif self.path in bodies:
            self.begin(200, "text/event-stream" if self.path == "/stream" else "application/json")
            self.wfile.write(bodies[self.path])
        else:
            self.begin(int(self.path[1:]), Location="/json")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def remote():
    with ThreadingHTTPServer(("127.0.0.1", 0), Remote) as server:
        server.seen, server.answers, server.url = [], Queue(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("transport", "path", "outcome"),
    [
        ("http", "/json", (True, "answers")),
        ("http", "/stream", (True, "answers")),
        ("sse", "/sse", (True, "answers")),
        ("http", "/page", (False, "gave no MCP answer")),
        ("http", "/401", (True, "is reached, and asks for a sign-in")),
        ("http", "/302", (False, "answers with HTTP status 302")),
    ],
)
def test_a_remote_server(remote, transport, path, outcome):
    tools = set()
    assert shake_hands(Launch(transport, (remote.url + path,), (), "", 20), tools) == outcome
    assert tools == ({"x_tool"} if outcome[1] == "answers" else set())


@pytest.mark.posix
def test_a_server_that_hangs_is_ended_with_its_children(tmp_path):
    script = "setsid sleep 600 & echo $$ $! > pids; exec sleep 600"
    launch = Launch("stdio", ("sh", "-c", script), (("PATH", os.defpath),), str(tmp_path), 1)
    assert shake_hands(launch, set()) == (False, "did not answer within 1 s")
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            psutil.Process(pid).wait(1)
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_only_trusted_servers_are_started_once_each_and_no_secret_is_shown(world, remote):
    a, stranger = world.devices("as")
    secret = fake_token()
    tells = "import os, sys; print(os.environ['KEY']); sys.exit(os.environ['KEY'])"
    a.set_servers(
        good=mock_server("good") | {"env": {"MOCK_LEVEL": "${MOCK_LEVEL}"}},
        broken={"command": sys.executable, "args": ["-c", tells], "env": {"KEY": secret}},
        web={"type": "http", "url": f"{remote.url}/401", "headers": {"Authorization": f"Bearer {secret}"}},
    )
    off = mock_server("off")
    a.write(
        ".codex/config.toml",
        f"[mcp_servers.off]\ncommand = {off['command']!r}\nargs = {off['args']}\nenabled = false\n",
    )
    a.write(".gemini/settings.json", json.dumps({"mcpServers": {"paused": mock_server("paused")}}))
    a.write(".gemini/mcp-server-enablement.json", json.dumps({"paused": {"enabled": False}}))
    for name in ("ours", "cloned", "plain"):
        a.project(f"code/{name}", f"git@git.example.invalid:team/{name}.git")
        a.write(f"code/{name}/.mcp.json", json.dumps({"mcpServers": {name: mock_server(name)}}))
    a.write("code/cloned/.memsync/config.toml", 'providers = ["claude-code"]\n')
    a.commit("code/cloned")
    a.setup(providers=THREE_AGENTS)
    a.run("init", "--yes", cwd="code/ours")
    stranger.set_servers(held=mock_server("held"))
    stranger.setup(trusted=False)
    a.process("sync")

    a.run("doctor", code=1)
    assert (server_starts(a), remote.seen) == ([], [])
    output = a.run("doctor", "--servers", cwd="code/cloned", env={"MOCK_LEVEL": "3"}, code=1)
    starts = sorted((start["name"], start["variables"]) for start in server_starts(a))
    assert starts == [("good", {"MOCK_LEVEL": "3"}), ("ours", {"MOCK_LEVEL": "3"})]
    assert remote.seen == [("POST", "/401", f"Bearer {secret}")]
    assert "good (claude-code, codex, gemini-cli) answers" in output
    assert "broken (claude-code, codex, gemini-cli) ended with code 1" in output
    assert "web (claude-code, codex, gemini-cli) answers with HTTP status 401" in output
    assert secret not in output


def test_a_tool_is_blocked_by_its_real_name_once_that_is_known(world):
    a, b = world.devices("ab")
    a.set_servers(db=mock_server("a.b"), wiki={"command": "wiki", "args": ["drop.table"]})
    lists = {"command": "wiki", "args": ["drop.table"], "includeTools": ["page.edit", "page.read"]}
    a.write(".gemini/settings.json", json.dumps({"mcpServers": {"wiki": lists}}))
    rules = {"deny": ["mcp__db__a_b_tool", "mcp__wiki__page_edit", "mcp__wiki__drop_table"]}
    a.write(".claude/settings.json", json.dumps({"permissions": rules}))
    a.setup(providers="claude-code,gemini-cli")
    b.setup(providers="codex,copilot")
    world.sync()

    def blocked(name):
        copilot = json.loads(b.read(".copilot/mcp-config.json"))["mcpServers"][name].get("excludeTools", [])
        return sorted(b.servers("codex")[name].get("disabled_tools", [])), sorted(copilot)

    assert blocked("db") == (["a_b_tool"],) * 2
    assert blocked("wiki")[0] == ["drop_table", "page.edit", "page_edit"]
    a.run("doctor", "--servers", code=1)
    world.sync()
    assert blocked("db") == (["a.b_tool", "a_b_tool"],) * 2
    assert json.loads(a.read(".claude/settings.json"))["permissions"] == rules
    assert [device.json("sync")["changes"] for device in (a, b)] == [[], []]

    b.replace(".codex/config.toml", "[mcp_servers.db]\n", "[mcp_servers.db]\ntool_timeout_sec = 9\n")
    world.sync()
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": rules["deny"][1:]}}))
    world.sync()
    b.run("approve")
    assert blocked("db") == ([], [])


def test_a_real_name_follows_its_server_to_a_new_name_and_goes_with_its_rule(world):
    a, b = world.devices("ab")
    server = mock_server("a.b")
    a.set_servers(old=server)
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["mcp__old__a_b_tool"]}}))
    a.setup(providers="claude-code,codex")
    a.run("doctor", "--servers", code=1)
    a.set_servers(old=None, db=server)
    a.sync()
    assert sorted(a.servers("codex")["db"]["disabled_tools"]) == ["a.b_tool", "a_b_tool"]

    a.set_servers(db=None, wiki=(server := mock_server("c.d")))
    rules = ["mcp__wiki__other", "mcp__wiki__c_d_tool"]
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": rules}}))
    a.run("approve", "--all")
    a.run("doctor", "--servers", code=1)
    b.setup(providers="claude-code,codex")
    a.write(".claude/settings.json", json.dumps({"permissions": {"deny": rules[:1]}}))
    world.sync()
    assert "c.d_tool" in b.servers("codex")["wiki"]["disabled_tools"]
    b.run("approve", "--all")
    world.sync()
    assert [each.servers("codex")["wiki"]["disabled_tools"] for each in (a, b)] == [["other"]] * 2
