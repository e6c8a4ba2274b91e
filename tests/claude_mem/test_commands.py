"""The address, doctor, and reading a cm-sync repository."""

import hashlib
import json

from tests.claude_mem.stand_in import when
from tests.world import fake_token


def test_the_address_is_found_and_can_be_set(plugin):
    a = plugin("a")
    found = f"http://127.0.0.1:{a.port}"
    assert a.device.json("claude-mem", "url") == {"url": found}
    a.device.run("claude-mem", "url", f"http://localhost:{a.port}/")
    assert a.device.json("claude-mem", "status")["worker"]["url"] == f"http://localhost:{a.port}"
    assert a.device.json("claude-mem", "url", "auto") == {"url": found}


def test_only_a_loopback_address_is_taken(plugin):
    a = plugin("a")
    for url in ("http://example.invalid:1", "http://localhost@example.invalid:1", "nonsense"):
        assert "must be on this machine" in a.device.run("claude-mem", "url", url, code=64)


def test_setup_remembers_a_moved_data_folder(world, plugin):
    a = plugin("a", join=False)
    a.observe("moved-row")
    moved = a.folder.rename(a.device.path("odd ?#% name"))
    a.device.setup(env={"CLAUDE_MEM_DATA_DIR": str(moved)})
    assert a.device.json("claude-mem", "status")["database"] == str(moved / "claude-mem.db")
    assert b"moved-row" in world.everything()


def test_switched_off_nothing_is_read(world, plugin):
    a = plugin("a")
    a.device.configure("[claude_mem]\nenabled = false")
    a.observe("hidden-row")
    a.device.sync()
    assert b"hidden-row" not in world.everything()
    assert "switched off" in a.device.run("claude-mem", "status", code=1)


def test_doctor_finds_the_worker(plugin):
    a = plugin("a")
    assert "worker 13.25.3 answers" in a.device.process("doctor").stdout
    a.stop()
    assert "worker is not running" in a.device.process("doctor").stdout


def cm_sync_device(device, name, version, **files):
    folder = f"old/claude-mem/devices/{name}"
    device.write(f"{folder}/manifest.json", json.dumps({"format": version}))
    for file, lines in files.items():
        text = "".join(json.dumps(line) + "\n" for line in lines)
        device.write(f"{folder}/{file.replace('_view', '-view')}.jsonl", text)


def test_a_cm_sync_repository_is_imported_once(world, plugin):
    a, b = plugin("a", later=True), plugin("b", later=True)
    token = fake_token()
    a.observe("here already", narrative=token, created_at_epoch=5000)
    row = {"memory_session_id": "m", "project": "api", "type": "discovery"}
    gone = row | {"title": "déleted"} | when(7000)
    key = ["observations", "m", None, "discovery", "déleted", *[None] * 9, 7000]
    key = hashlib.sha256(json.dumps(key, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()[:32]
    cm_sync_device(
        a.device,
        "uuid-1",
        2,
        sessions=[{"content_session_id": "s1", "memory_session_id": "m", "project": "api"}],
        observations=[
            row | {"title": "here already", "narrative": token} | when(5000),
            row | {"title": "old", "facts": '["a fact"]'} | when(6000),
            row | {"title": "hush", "type": "sensitive"} | when(),
            gone,
            "no row",
        ],
        summaries=[row | {"request": request} | when() for request in ("first", "second")],
        work_state=[{"local_id": 4, "project": "api", "list_name": "todo", "fields": "{}"} | when()],
        work_view=[
            {"kind": "alignment", "id": "alignment", "data": {"alignedAt": "1"}},
            {"kind": "progress", "id": "../../escape", "data": {}},
        ],
    )
    cm_sync_device(a.device, "uuid-2", 1, tombstones=[{"kind": "observations", "key": key, "at": 1}])
    cm_sync_device(a.device, "uuid-3", 9, observations=[row | {"title": "future"} | when()])
    output = a.device.run("import", a.device.path("old"))
    assert "Line 5 of" in output and "format is unknown" in output
    world.sync()
    commits = world.commits()
    a.device.run("import", a.device.path("old"))
    assert world.commits() == commits
    for each in (a, b):
        assert (each.titles(), each.requests()) == (["here already", "old"], ["first", "second"])
        assert each.sql("SELECT origin_device_id, origin_local_id FROM work_state_entries") == [
            ("uuid-1", "4")
        ]
        assert json.loads(each.device.read(".claude-mem/work-view/alignment.json")) == {"alignedAt": "1"}
    assert token in a.column("narrative")
    assert token.encode() not in world.everything()
