"""Two real claude-mem workers as two devices."""

import json
import subprocess
import sys

import pytest

from tests.claude_mem.stand_in import Tables
from tests.conformance import install
from tests.world import fake_token

WORKER = install.CLAUDE_MEM / "plugin" / "scripts" / "worker-service.cjs"
# No telemetry, no vector index, and no search for a model.
OFFLINE = {
    "CLAUDE_MEM_CHROMA_ENABLED": "false",
    "CLAUDE_MEM_PROVIDER": "openrouter",
    "CLAUDE_MEM_TRANSCRIPTS_ENABLED": "false",
}
# Runs inside the sandbox's network, and waits until the worker is ready.
CLIENT = """
import sys, time, urllib.request as http
base, route, body = sys.argv[1:]
for _ in range(600):
    try:
        http.urlopen(base + "/api/readiness")
        break
    except OSError:
        time.sleep(0.1)
method, route = route.split()
headers = {"Content-Type": "application/json"}
request = http.Request(base + route, body.encode() or None, headers, method=method)
print(http.urlopen(request).read().decode())
"""


class Real(Tables):
    def __init__(self, sandbox, device, port):
        super().__init__(device)
        self.sandbox, self.port = sandbox, port

    def start(self):
        env = OFFLINE | {"CLAUDE_MEM_WORKER_PORT": str(self.port)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = self.sandbox.start(
            self.device, "bun", "--no-install", WORKER, "--daemon", env=env, **quiet
        )
        self.call("GET /api/health")

    def stop(self):
        self.call("POST /api/admin/shutdown", {})
        self.process.wait(60)

    def call(self, route, body=None):
        arguments = (f"http://127.0.0.1:{self.port}", route, "" if body is None else json.dumps(body))
        return json.loads(self.sandbox.run(self.device, sys.executable, "-c", CLIENT, *arguments).stdout)

    def memsync(self, *arguments):
        return self.sandbox.run(self.device, "memsync", *arguments).output

    def save(self, title, text, project="api"):
        return self.call("POST /api/memory/save", {"title": title, "text": text, "project": project})["id"]

    def search(self, word, project):
        found = self.call(f"GET /api/search?query={word}&format=json&project={project}")
        titles = [each["title"] for each in found["observations"]]
        return sorted(titles + [each["request"] for each in found["sessions"]])


@pytest.fixture
def pair(world, sandbox):
    made = [Real(sandbox, device, 37801 + number) for number, device in enumerate(world.devices("ab"))]
    for each, folder in zip(made, ("code/api", "src/backend"), strict=True):
        each.device.project(folder)
        each.start()
        output = each.memsync(
            "setup", world.remote, "--name", each.device.name, "--providers", "claude-code", "--yes"
        )
        assert "worker 13.25.3 answers" in output
    return made


def sync(*devices):
    for each in devices:
        each.memsync("sync")


def test_save_search_sync_again_delete_refile_and_reset(world, pair):
    a, b = pair
    token = fake_token()
    a.save("Heron", f"The heron cache needs {token}")
    doomed = a.save("Ibis", "The ibis queue is gone")
    b.save("Stork", "The stork job runs nightly", "backend")
    sync(a, b, a)
    assert (b.search("heron", "backend"), a.search("stork", "api")) == (["Heron"], ["Stork"])
    assert "Heron" in b.sandbox.run(b.device, "memsync", "search", "heron", cwd="src/backend").output

    commits = world.commits()
    b.memsync("claude-mem", "import", "--full")
    sync(b, a)
    assert a.titles() == b.titles() == ["Heron", "Ibis", "Stork"]
    assert world.commits() == commits

    a.call(f"DELETE /api/observation/{doomed}")
    sync(a, b)
    assert (b.search("ibis", "backend"), b.titles()) == ([], ["Heron", "Stork"])

    a.memsync("claude-mem", "refile", "manual-content-api-claude", "birds")
    sync(b)
    for each, project in ((a, "api"), (b, "backend")):
        assert (each.search("heron", "birds"), each.search("heron", project)) == (["Heron"], [])
    assert token in "".join(a.column("narrative"))
    assert token.encode() not in world.everything()

    a.stop()
    a.remove_database()
    a.start()
    a.save("Crane", "Saved after the reset")
    assert "reset or replaced" in a.memsync("sync")
    sync(b)
    assert a.titles() == b.titles() == ["Crane", "Heron", "Stork"]
    assert a.search("heron", "birds") == ["Heron"]


def test_rows_that_the_real_worker_skips_or_doubles_arrive_once(world, pair):
    a, b = pair
    a.device.configure("[claude_mem]\nprompts = true")
    a.summarise("plover one", "plover two", "plover three")
    a.observe(None, narrative="no title", concepts='["gotcha: odd"]')
    a.prompt("count the plovers")
    b.stop()
    sync(a)
    # Once the worker has removed its worker.pid, only its settings could name the port.
    b.memsync("claude-mem", "url", f"http://127.0.0.1:{b.port}")
    assert "is not running" in b.memsync("sync")
    b.start()
    sync(b)
    b.device.remove(".local/state/memsync")
    sync(b, a)
    assert b.search("plover", "backend") == ["plover one", "plover three", "plover two"]
    b.memsync("claude-mem", "refile", "s1", "birds")
    sync(a)
    for each in pair:
        assert each.search("plover", "birds") == ["plover one", "plover three", "plover two"]
        assert (len(each.requests()), each.column("narrative")) == (3, ["no title"])
        assert each.column("prompt_text", "user_prompts") == ["count the plovers"]


def test_odd_rows_survive_a_lost_state_and_a_merged_worktree_joins_its_project(world, pair):
    a, b = pair
    a.observe("", subtitle="", narrative=" wren \r\n\u2028🐦 ", facts=None, files_read="not json")
    a.observe("Wren", project="api/fix", session="s2")
    a.summarise("wren done", project="api/fix", session="s2")
    sync(a, b)
    assert b.search("wren", "backend/fix") == ["Wren", "wren done"]
    a.device.commit("code/api")
    a.device.git("code/api", "worktree", "add", "-b", "fix", a.device.path("code/fix"))
    a.device.commit("code/fix")
    a.device.git("code/api", "merge", "fix")
    a.sandbox.run(a.device, "bun", "--no-install", WORKER, "adopt", env=OFFLINE, cwd="code/api")
    assert a.column("merged_into_project") == [None, "api"]
    sync(a, b)
    assert b.column("project") + b.column("project", "session_summaries") == ["backend"] * 3
    b.device.remove(".local/state/memsync")
    sync(b, a)
    assert a.column("narrative") == b.column("narrative") and len(a.titles()) == 2
