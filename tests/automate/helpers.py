import json
import os
import subprocess
import time

from memsync.formats import documents
from memsync.system.lock import Lock
from tests.world import CAN_FORK, needs_posix

STATE = ".local/state/memsync"
DEADLINE = 90  # seconds; only a failing test reaches it


def until(condition):
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        assert waited < DEADLINE, "it never happened"
        time.sleep(0.02 + waited / 4)  # many a condition starts git


def requests(device):
    return list(device.path(f"{STATE}/requests").glob("*[a-z]"))


def settle(device):
    """Wait until the background worker has served every request, and let go."""
    if device.has(f"{STATE}/requests"):
        until(lambda: not requests(device))
        for job in ("capture", "handoff", "sync"):
            with Lock(str(device.path(f"{STATE}/{job}-worker.lock")), DEADLINE):
                pass


def hook(device, event, agent="claude-code", cwd="", **fields):
    """Fire a hook as an agent would. Returns its answer."""
    payload = json.dumps({"session_id": "s1", "cwd": str(device.path(cwd)), **fields})
    done = device.process("hook", event, "--agent", agent, stdin=payload)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout.startswith("{") else done.stdout


def context(answer):
    return answer["hookSpecificOutput"].get("additionalContext", "") if answer else ""


def make_stale(device):
    """Change a setting, so that the last sync no longer counts as recent. A start then waits for its pull."""
    name = ".config/memsync/config.toml"
    if (device.world.installed or not CAN_FORK) and "[hooks]" not in device.read(name):
        device.configure(f"[hooks]\nbudget = {DEADLINE}")
        device.sync()
    device.append(name, "\n")


def pull_at_each_turn(device):
    name = ".config/memsync/config.toml"
    device.write(name, documents.edit(device.path(name).read_bytes(), "toml", {("hooks", "pull_every"): 0}))
    device.sync()


def syncs(device):
    name = f"{STATE}/hooks.log"
    return (
        [line for line in device.read(name).splitlines() if " sync for " in line] if device.has(name) else []
    )


def shell(device, command, env=None, **options):
    """Run a command as an agent or cron would: through a shell, with next to no environment."""
    needs_posix("/bin/sh")
    bare = {"HOME": str(device.home), "PATH": os.defpath}
    return subprocess.run(
        ["/bin/sh", "-c", command],
        env=bare | (env or {}),
        cwd=device.home,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        **({"input": ""} | options),
    )
