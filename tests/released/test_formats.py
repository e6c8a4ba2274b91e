"""What a released format stored opens whole. The archives never change."""

import json
import os
import shutil
import tarfile
from contextlib import closing
from types import SimpleNamespace

import pytest

from memsync import __main__ as entry
from memsync.handoff import content
from memsync.store import store
from memsync.store.records import Records
from memsync.store.slots import Slots
from memsync.store.state import State
from memsync.trust.manifest import FORMAT
from tests.released.make import HERE, RULES, join, point_at_remote

ARCHIVES = [
    f"format-{number}-{name}.tar.gz" for number in range(1, FORMAT + 1) for name in ("plain", "encrypted")
]


@pytest.fixture(params=ARCHIVES)
def a(request, world):
    return unpacked(world, request.param)


def unpacked(world, name):
    (device,) = world.devices("a")
    shutil.rmtree(world.remote)
    with tarfile.open(HERE / name) as archive:
        archive.extractall(world.root, filter="tar")
    device.facts = json.loads((world.root / "facts.json").read_text())
    point_at_remote(device)
    return device


def test_a_new_device_gets_everything_from_the_repository(world, a):
    (new,) = world.devices(["new"])
    assert "set aside" not in join(new, env={"MEMSYNC_KEY": a.facts["key"]})
    assert {"- one", "- deux", "- zwei"} < set(new.read(RULES).splitlines())
    assert [each["kind"] for each in new.pending()] == ["conflict"]
    assert new.read(f"{new.memory()}/MEMORY.md") == "- a fact\n"
    assert os.listdir(new.path(".claude/skills")) == ["deploy"]
    assert new.path(".claude/skills/deploy/logo.png").read_bytes() == bytes(range(256))
    assert os.access(new.path(".claude/skills/deploy/run.sh"), os.X_OK)
    assert new.servers() == {"s": {"command": "s", "args": ["x"], "env": {"API_KEY": "${API_KEY}"}}}
    assert "server/xcode" in new.read(".config/memsync/config.toml")
    assert "SQLite" in new.run("search", "sqlite")
    assert "index is missing" in new.run("journal", "status")


def test_the_state_and_backups_carry_on(world, a):
    identity, rules, servers = a.id, a.read(RULES), a.servers()
    assert "b/claude-code" in a.run("log", "instructions/main")
    assert "a's own" in a.read(a.json("restore", "--list", "CLAUDE.md")[0]["copy"])
    # Unpacked elsewhere, every place is a first scan, so the stored slots are read here.
    with closing(State(str(a.path(".local/state/memsync/state.db")), dry_run=True)) as state:
        (slot,) = [each for each in Slots(state).all() if each.place.endswith("/CLAUDE.md")]
        assert (str(slot.key), len(slot.base)) == ("global/instructions/main", 2)
        assert "a's own" in "".join(slot.values.values())
        assert "- zwei" in Records(state).history(slot.key).view(slot.base).content.text
    a.remove(".codex")
    output = a.sync(cwd="code/api")
    assert "Published 1 record" in output and "damaged" not in output
    assert (a.id, a.read(RULES), a.servers()) == (identity, rules, servers)
    assert a.servers("codex")["s"]["env"] == servers["s"]["env"]
    assert a.read(f"{a.memory()}/MEMORY.md") == "- a fact\n- not yet published\n"


@pytest.mark.parametrize("number", range(1, content.FORMAT + 1))
def test_a_handoff_is_resumed(world, monkeypatch, number):
    a = unpacked(world, f"handoff-{number}.tar.gz")
    # A handoff lasts 14 days, so the command runs here, on the day when it was made.
    monkeypatch.setattr(store, "time", SimpleNamespace(time_ns=lambda: a.facts["at"]))
    for name, value in a.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(a.path("code/api"))
    assert entry.run(["resume", "--json"]) == 0
    (session,) = a.home.glob(".claude/projects/*/*.jsonl")
    said = ("Teach the walrus", "It has learnt to wave.", f"{a.path('code/api')}/tricks.txt", "wave, roll")
    assert [each for each in (*said, "Now the seal") if each not in session.read_text()] == []
    assert "ghp_" not in session.read_text()
