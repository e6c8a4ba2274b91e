import json
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial

import pytest

from memsync.automate.watch import POLL
from tests.automate.helpers import DEADLINE, until
from tests.world import PROGRAM

MAIN = ".claude/CLAUDE.md"

pytestmark = pytest.mark.posix


@contextmanager
def watching(device, *arguments, cwd="", edited=MAIN):
    """Gives the syncs reported so far. The first is made to report, so that we know it has begun."""
    device.append(edited, f"- {device.name} watches\n")
    out = device.world.root / f"{device.name}{cwd}.out"
    command = [PROGRAM, "watch", "--json", "--debounce", "50", *arguments]
    with out.open("w") as file:
        # A suite that a script runs in the background inherits an ignored SIGINT.
        heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = subprocess.Popen(
            command, env=device.environment, cwd=device.path(cwd), stdout=file, preexec_fn=heeding
        )
    try:
        until(lambda: out.read_text().endswith("\n"))
        yield lambda: [json.loads(line) for line in out.read_text().split("\n")[:-1]]
    finally:
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(DEADLINE) == 130
        finally:
            process.kill()


def published(world, text):
    until(lambda: text.encode() in world.everything())


def test_edits_new_folders_and_new_projects_are_published_once_each(a, world):
    before = world.commits()
    with watching(a) as reports:
        with a.path(MAIN).open("a") as file:  # one write, however busy the machine
            file.write("- second\n")
        published(world, "- second")
        assert a.read(".codex/AGENTS.md").endswith("- second\n")
        until(lambda: len(reports()) == 2)
        assert world.commits() == before + 2  # writing the mirrors set nothing off
        a.skill("deploy", "Ship it.\n")
        published(world, "Ship it")
        memory = a.project()
        a.write(f"{memory}/MEMORY.md", "- a new project\n")
        published(world, "a new project")
        a.append(f"{memory}/MEMORY.md", "- and more of it\n")
        published(world, "and more of it")


def test_without_setup_an_edit_is_mirrored_at_once_in_each_watched_project(world):
    (c,) = world.devices("c")
    for name in "pq":
        c.git("", "init", "-q", name)
        c.write(f"{name}/CLAUDE.md", "- one\n")
        c.run("init", "--providers", "claude-code,codex", cwd=name)
    with watching(c, cwd="p", edited="p/CLAUDE.md"), watching(c, cwd="q", edited="q/CLAUDE.md"):
        for number, name in enumerate("pqp"):
            c.append(f"{name}/CLAUDE.md", f"- edit {number}\n")
            began = time.monotonic()
            until(lambda: f"- edit {number}" in c.read(f"{name}/AGENTS.md"))  # noqa: B023
            assert time.monotonic() - began < POLL / 2


def test_the_remote_is_polled_and_its_loss_survived(a, b, world):
    b.configure("[watch]\npoll = 0.2")
    away = world.root / "away.git"
    with watching(b) as reports:
        a.write(".claude/rules/one.md", "- from a\n")
        a.sync()
        until(lambda: b.has(".claude/rules/one.md"))
        world.remote.rename(away)
        b.append(MAIN, "- while away\n")
        until(lambda: any(report["remote_error"] for report in reports()))
        away.rename(world.remote)
        until(lambda: not reports()[-1]["remote_error"])
        published(world, "while away")
        # With nothing to publish, too, it says when the remote is back.
        for old, new, failing in ((world.remote, away, True), (away, world.remote, False)):
            old.rename(new)
            until(lambda failing=failing: bool(reports()[-1]["remote_error"]) == failing)


def test_a_broken_config_is_survived(a, world):
    name = ".config/memsync/config.toml"
    good = a.read(name)
    with watching(a) as reports:
        a.append(name, "= broken")
        until(lambda: "not valid TOML" in (reports()[-1]["remote_error"] or ""))
        a.write(name, good)
        a.append(MAIN, "- mended\n")
        published(world, "mended")


def test_filters_apply(a, world):
    with watching(a, "--no-skills"):
        a.skill("deploy", "Ship it.\n")
        a.append(MAIN, "- second\n")
        published(world, "- second")
    assert b"Ship it" not in world.everything()


def test_watch_needs_setup_and_never_prompts(world):
    (a,) = world.devices("a")
    a.run("watch", code=3)
    assert "never prompts" in a.run("watch", "--strategy", "prompt", code=64)
