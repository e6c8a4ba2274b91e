import os
import shutil

import pytest

from tests.world import THREE_AGENTS

RULES = ".claude/CLAUDE.md"
STATE = ".local/state/memsync"


@pytest.fixture
def pair(world):
    a, b = world.devices("ab")
    a.write(RULES, "# Rules\n\n- one\n")
    a.set_servers(s={"command": "s", "args": ["x"]})
    a.setup(providers=THREE_AGENTS)
    b.setup()
    return a, b


@pytest.mark.posix
def test_a_whole_skill_travels(pair):
    a, b = pair
    skill = a.skill("deploy")
    files = {
        "run.sh": b"#!/bin/sh\necho hi\n",
        "logo.png": bytes(range(256)),
        "a/b/empty": b"",
        "big.txt": b"text\n" * 99999,
    }
    for name, data in files.items():
        a.write(f"{skill}/{name}", data, 0o755 if name == "run.sh" else None)
    a.write(f"{skill}/node_modules/x.js", "x")
    a.write(f"{skill}/.env", "x")
    assert "left out" not in a.sync() and "node_modules is left out" in a.told()
    b.sync()
    for root in (b.path(skill), a.path(".agents/skills/deploy")):
        assert {name: (root / name).read_bytes() for name in files} == files
        assert [name for name in files if os.access(root / name, os.X_OK)] == ["run.sh"]
        assert sorted(os.listdir(root)) == ["SKILL.md", "a", "big.txt", "logo.png", "run.sh"]
    b.path(f"{skill}/run.sh").chmod(0o644)
    b.sync()
    a.sync()
    assert not os.access(a.path(f"{skill}/run.sh"), os.X_OK)
    assert a.has(f"{skill}/.env")


def test_status_diff_and_dry_run_change_nothing(world, pair):
    a, b = pair
    a.append(RULES, "- two\n")
    a.sync()
    b.skill("new")
    before = b.files(), world.commits()
    plan = b.json("status")["changes"]
    assert b.json("sync", "--dry-run")["changes"] == plan
    assert "+- two" in b.run("diff")
    assert "+- two" not in b.run("diff", "new")
    assert " - one\n+- two" in b.run("diff", "--unified", "CLAUDE.md")
    assert (b.files(), world.commits()) == before
    assert b.json("sync")["changes"] == plan


def test_pull_publishes_nothing_and_push_writes_nothing(world, pair):
    a, b = pair
    a.append(RULES, "- from a\n")
    before = a.files()
    a.run("push")
    assert a.files() == before
    b.append(RULES, "- from b\n")
    commits = world.commits()
    assert "to publish" in b.run("pull")
    assert "from a" in b.read(RULES) and world.commits() == commits
    world.sync()
    a.sync()
    assert a.read(".codex/AGENTS.md") == b.read(RULES)


def test_offline_the_agents_still_sync(world, pair):
    a, b = pair
    away = world.remote.rename(world.root / "away")
    a.append(RULES, "- offline\n")
    assert "1 to publish next time" in a.run(code=5)
    assert a.read(".codex/AGENTS.md").endswith("- offline\n")
    away.rename(world.remote)
    world.sync()
    assert b.read(RULES).endswith("- offline\n")


@pytest.mark.parametrize("keep", ["a", "mine", "both"])
def test_a_line_conflict_is_listed_until_resolved(world, pair, keep):
    a, b = pair
    a.replace(RULES, "one", "uno")
    b.replace(RULES, "one", "eins")
    world.sync()
    assert sorted(a.read(RULES).splitlines()[2:]) == ["- eins", "- uno"]
    assert [each["id"] for each in a.pending()] == [each["id"] for each in b.pending()] != []
    b.run("resolve", "--keep", keep)
    a.sync()
    assert (
        sorted(a.read(RULES).splitlines()[2:])
        == {"a": ["- uno"], "mine": ["- eins"], "both": ["- eins", "- uno"]}[keep]
    )
    assert a.pending() == []


def test_servers_merge_by_field(world, pair):
    a, b = pair
    a.set_servers(s={"command": "from-a", "args": ["x"], "env": {"LOG_LEVEL": "debug"}})
    a.sync()
    b.set_servers(s={"command": "from-b", "args": ["y"]})
    before = b.files()
    b.run("sync", "--strategy", "fail", code=2)
    assert b.files() == before
    world.sync()
    a.sync()
    assert (
        a.servers("codex")["s"]
        == b.servers()["s"]
        == {"command": "from-b", "args": ["y"], "env": {"LOG_LEVEL": "debug"}}
    )
    assert len(a.pending()) == 1
    a.run("sync", "--strategy", "lww")
    b.sync()
    assert b.pending() == []


@pytest.mark.parametrize(
    ("answer", "left"), [("approve", []), ("reject", ["a", "b", "codex"]), ("stop", ["a", "b"])]
)
def test_deleting_a_main_file_is_held(world, pair, answer, left):
    a, b = pair
    a.remove(".codex/AGENTS.md")
    assert "--keep stop" in a.sync()
    a.run("resolve", "--keep", answer)
    world.sync()
    files = {"a": a.has(RULES), "b": b.has(RULES), "codex": a.has(".codex/AGENTS.md")}
    assert [name for name, there in files.items() if there] == left


def test_restore_undoes_a_change_everywhere(world, pair):
    a, b = pair
    a.append(RULES, "- regretted\n")
    a.set_servers(s={"command": "regretted"})
    world.sync()
    assert "a/claude-code" in b.run("log", "CLAUDE.md")
    b.run("restore", b.path(RULES))
    a.sync()
    assert a.read(RULES) == b.read(RULES) == "# Rules\n\n- one\n"
    a.run("restore", "server/s")
    b.sync()
    assert b.servers()["s"]["args"] == ["x"]
    version = a.json("log", "instructions/main")[1]["version"]
    a.run("restore", "--version", version[:8])
    assert a.read(RULES).endswith("- regretted\n")


def test_restore_brings_back_a_skill_from_history(world, pair):
    _, b = pair
    b.skill("other")
    b.write(f"{b.skill('deploy')}/run.sh", "#!/bin/sh\n", 0o755)
    b.sync()
    b.remove(".claude/skills/deploy")
    b.sync()
    b.run("restore", "deploy")
    assert sorted(os.listdir(b.path(".claude/skills/deploy"))) == ["SKILL.md", "run.sh"]
    assert os.access(b.path(".claude/skills/deploy/run.sh"), os.X_OK)


def test_restore_a_whole_backup_and_prune(world, pair):
    a, b = pair
    for line in ("- two\n", "- three\n"):
        a.append(RULES, line)
        world.sync()
    b.run("restore", "--at", b.json("restore", "--list")[-1]["backup"])
    assert b.read(RULES) == "# Rules\n\n- one\n"
    assert b.json("restore", "--prune", "1")["removed"] == 2
    assert len(b.json("restore", "--list")) == 1


@pytest.mark.parametrize("damage", ["lost", "garbled"])
def test_lost_state_loses_nothing(world, pair, damage):
    a, b = pair
    a.replace(RULES, "- one\n", "- two\n")
    a.sync()
    b.append(RULES, "- three\n")
    b.remove(STATE) if damage == "lost" else b.write(f"{STATE}/state.db", "junk" * 2000)
    b.sync()
    a.sync()
    assert a.read(RULES) == b.read(RULES)
    assert sorted(a.read(RULES).splitlines()[2:]) == ["- three", "- two"]


def test_a_copied_device_takes_a_new_id(world, pair):
    a, b = pair
    (clone,) = world.devices(["clone"])
    shutil.copytree(b.home, clone.home, dirs_exist_ok=True)
    b.append(RULES, "- from b\n")
    b.sync()
    clone.append(RULES, "- from the clone\n")
    assert "new id" in clone.sync()
    world.sync()
    assert {"- from b", "- from the clone"} < set(a.read(RULES).splitlines())
    assert len(world.git("ls-tree", "main:devices").splitlines()) == 3


@pytest.mark.parametrize("accident", ["emptied", "reset", "tampered"])
def test_a_damaged_remote_is_published_again(world, pair, accident):
    a, b = pair
    a.append(RULES, "- two\n")
    world.sync()
    if accident == "emptied":
        world.git("update-ref", "-d", "refs/heads/main")
    elif accident == "reset":
        world.git("update-ref", "refs/heads/main", "main~1")
    else:
        a.git("", "clone", "-q", world.remote, "clone")
        segment = next(a.path("clone").glob("devices/*/memory/000001.jsonl"))
        segment.write_text(segment.read_text().replace("one", "forged"))
        a.commit("clone")
        a.git("clone", "push", "-q")
    assert {"emptied": "Published", "reset": "older state", "tampered": "set aside"}[accident] in b.sync()
    world.sync()
    (c,) = world.devices("c")
    assert "set aside" not in c.setup()
    assert c.read(RULES) == "# Rules\n\n- one\n- two\n"


def test_segments_are_folded(world, pair):
    a, _ = pair
    for number in range(30):
        a.append(RULES, f"- line {number}\n")
        a.sync()
    assert world.git("ls-tree", "-r", "main").count(b"/memory/") <= 12
    (c,) = world.devices("c")
    c.setup()
    assert c.read(RULES) == a.read(RULES)


def test_imported_files_travel(world, pair):
    a, b = pair
    a.write(".claude/style/tone.md", "Be brief.\n")
    a.append(RULES, "@style/tone.md\n")
    a.sync()
    assert "\nBe brief.\n" in a.read(".codex/AGENTS.md")
    b.sync()
    assert b.read(".claude/style/tone.md") == a.read(".gemini/style/tone.md") == "Be brief.\n"


def test_a_hold_outlasts_what_is_added_around_it(world, pair):
    a, b = pair
    long = "".join(f"- line {number}\n" for number in range(30))
    b.write(RULES, long)
    world.sync()
    b.set_servers(s=None)
    b.write(RULES, "stub\n")
    b.sync()
    a.set_servers(t={"command": "t"})
    b.append(RULES, "- new\n" * 30)
    world.sync()
    world.sync()
    assert sorted(each["kind"] for each in b.pending()) == ["delete", "shrink"]
    assert (list(a.servers()), a.read(RULES)) == (["s", "t"], long)


def test_an_edit_of_the_same_size_and_time_is_noticed(world, pair):
    a, b = pair
    world.sync()
    before = a.path(RULES).stat()
    with a.path(RULES).open("r+b") as file:
        file.write(b"# Rulez")
    os.utime(a.path(RULES), ns=(before.st_atime_ns, before.st_mtime_ns))
    world.sync()
    assert b.read(RULES).startswith("# Rulez")
