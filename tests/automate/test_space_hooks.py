"""With several spaces, a hook remembers a folder's space, and loads no more than with one."""

import json
import subprocess
import sys

from memsync.system.lock import Lock
from memsync.system.stamps import wait_a_tick
from tests.automate.helpers import DEADLINE, STATE
from tests.situations.test_spaces import ACME, BILLING, CLAIM, PLAIN, WORK_CONFIG, idle, save, second_remote


def settle(device):
    idle(device)
    for lock in device.path(STATE).rglob("sync-worker.lock"):
        with Lock(str(lock), DEADLINE):
            wait_a_tick()


def fire(device, event, cwd):
    """What the hook says, and the modules that it loads."""
    command = [sys.executable, "-X", "importtime", "-m", "memsync", "hook", event, "--agent", "claude-code"]
    payload = json.dumps({"session_id": cwd, "cwd": str(device.path(cwd))})
    done = subprocess.run(command, env=device.environment, input=payload, capture_output=True, text=True)
    settle(device)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_known_folder_takes_the_fast_path_until_what_decides_its_space_changes(world):
    (a,), work = world.devices("a"), second_remote(world)
    a.project(BILLING, ACME)
    a.project()
    a.setup()
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    for config in (".config/memsync/config.toml", WORK_CONFIG):
        a.append(config, f"\n[hooks]\nbudget = {DEADLINE}\n")
    save(a, "Employer entry", cwd=BILLING)
    save(a, "Personal entry")
    a.sync()
    assert "memsync.home" in fire(a, "session-end", BILLING)[1]
    assert "memsync.home" not in fire(a, "session-end", BILLING)[1]
    said, loaded = fire(a, "session-start", BILLING)
    assert "Employer entry" in said and "Personal entry" in said and "memsync.home" not in loaded
    save(a, "Personal news")
    assert "Personal news" in fire(a, "session-start", BILLING)[0]

    assert "Employer" not in fire(a, "session-start", "code/api")[0]
    a.git("code/api", "remote", "add", "work", ACME.replace("billing", "api"))
    before = a.read(f"{STATE}/spaces/work/hooks.log").count("session-end")
    fire(a, "session-end", "code/api")
    assert a.read(f"{STATE}/spaces/work/hooks.log").count("session-end") == before + 1


def test_a_turn_syncs_only_the_space_that_has_an_edit(world):
    (a,), work = world.devices("a"), second_remote(world)
    a.write(".claude/CLAUDE.md", "- first\n")
    a.project(BILLING, ACME)
    a.setup()
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    fire(a, "session-end", BILLING)
    a.sync()

    def logs():
        return [a.read(f"{STATE}/{each}hooks.log") for each in ("", "spaces/work/")]

    before = logs()
    for event in ("turn-start", "turn-end"):
        assert "memsync.home" not in fire(a, event, BILLING)[1]
    assert logs() == before
    a.append(".claude/CLAUDE.md", "- from a turn at work\n")
    fire(a, "turn-end", BILLING)
    assert b"from a turn at work" in world.everything() and logs()[1] == before[1]
