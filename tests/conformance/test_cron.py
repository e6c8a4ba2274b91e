"""Debian's cron daemon runs the schedule. It sees an `/etc`, a spool and a `/run` of the test's own."""

import os
import shlex
import time

import pytest

from tests.conformance import foreign
from tests.world import PROGRAM

MAIN = ".claude/CLAUDE.md"
DEADLINE = 240  # seconds; cron looks once a minute
# No job, user or login rule of this machine is in it.
ETC = {
    "passwd": "root:x:0:0::{home}:/bin/sh\n",
    "group": "root:x:0:\ncrontab:x:0:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\n",
    "pam.d/cron": "".join(f"{step} required pam_permit.so\n" for step in ("auth", "account", "session")),
}
SCRIPT = """
mount --bind {etc} /etc
mount -t tmpfs none /var/spool
mount -t tmpfs none /run
mkdir -p /var/spool/cron/crontabs
{memsync} schedule install --scheduler cron {how}
crontab -l
exec cron -f
"""


@pytest.fixture(autouse=True)
def installed_programs(world):
    if not foreign.has_cron():
        pytest.fail(f"cron is not in {foreign.CRON}; run `{foreign.COMMAND}`", pytrace=False)
    if os.geteuid():
        pytest.skip("only root can start cron's jobs")
    world.installed = True


@pytest.mark.parametrize(("how", "asker"), [("--every 1m", "schedule"), ("--live", "service")])
def test_cron_runs_the_scheduled_sync(world, sandbox, how, asker):
    (a,) = world.devices("a")
    a.write(MAIN, "- first\n")
    a.setup()
    a.append(MAIN, "- by cron\n")
    for name, text in ETC.items():
        a.write(f"etc/{name}", text.format(home=a.home))
    script = SCRIPT.format(etc=shlex.quote(str(a.path("etc"))), memsync=shlex.quote(PROGRAM), how=how)
    path = os.pathsep.join([str(foreign.CRON / "usr/bin"), str(foreign.CRON / "usr/sbin"), os.defpath])
    # With its own process ids too, so that the daemon's jobs end with it.
    private = ["unshare", "--mount", "--propagation", "private", "--pid", "--fork", "--kill-child"]
    with a.path("said").open("w") as said:
        daemon = sandbox.start(a, *private, "sh", "-ec", script, env={"PATH": path}, stdout=said, stderr=said)
    log, deadline = ".local/state/memsync/hooks.log", time.monotonic() + DEADLINE
    while not (a.has(log) and f"sync for the {asker}: 0 in, 1 out" in a.read(log)):
        assert daemon.poll() is None and time.monotonic() < deadline, a.read("said")
        time.sleep(1)
    assert " * * * * test" in a.read("said") and b"- by cron" in world.everything()
