"""`schedule install --live`."""

import os
import plistlib
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

import memsync
from tests.automate.helpers import DEADLINE, shell, syncs, until
from tests.automate.test_watch import published, watching
from tests.world import OWN_FOLDERS

pytestmark = pytest.mark.posix
MAIN = ".claude/CLAUDE.md"
UNITS = ".config/systemd/user"


@pytest.fixture
def line(a, programs):
    """The command in the crontab."""
    programs.add("crontab")
    assert "live, through cron" in a.run("schedule", "install", "--live")
    *when, command = (programs.folder / "crontab.state").read_text().split(maxsplit=5)
    assert when == ["*"] * 5
    return command


@contextmanager
def service(device, line, **variables):
    before = len(syncs(device))
    device.append(MAIN, f"- starts {before}\n")
    bare = {"HOME": str(device.home), "PATH": os.defpath} | variables
    with subprocess.Popen(["/bin/sh", "-c", line], env=bare, cwd=device.home) as process:
        try:
            until(lambda: len(syncs(device)) > before)
            yield process
        finally:
            process.kill()


def test_it_publishes_edits_runs_only_once_and_stops_with_uninstall(a, world, line):
    with service(a, line) as process:
        a.append(MAIN, "- live\n")
        published(world, "- live")
        again = shell(a, line)
        assert (again.returncode, again.stdout, again.stderr) == (0, "", "")
        assert "running already" in a.run("watch", code=1)
        assert "live, through cron" in a.process("doctor").stdout
        assert a.json("schedule", "uninstall") == {"removed": ["cron"]}
        assert process.wait(DEADLINE) == 0
    assert shell(a, line).returncode == 0


def test_it_takes_over_from_a_watch_that_a_person_started(a, world, line):
    with ExitStack() as stack:
        with watching(a):
            stack.enter_context(service(a, line))
            assert "running already" in syncs(a)[-1]
        a.append(MAIN, "- taken over\n")
        published(world, "- taken over")


def test_it_ends_after_an_upgrade(a, line, tmp_path):
    copy = shutil.copytree(Path(memsync.__file__).parent, tmp_path / "site/memsync")
    with service(a, line, PYTHONPATH=str(copy.parent)) as process:
        (copy / "__init__.py").touch()
        assert process.wait(DEADLINE) == 0


def test_it_ends_if_the_schedule_was_removed_while_it_loaded(a):
    code = (
        "from memsync.automate.live import Environment, Paths, os, serve;"
        "serve(Environment.current(), Paths.find()); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code], env=a.environment, timeout=DEADLINE, check=True)


def test_a_wipe_stops_it_and_leaves_nothing(a, line):
    with service(a, line) as process:
        a.run("hook", "turn-start", "--agent", "claude-code")
        a.run("uninstall", "--wipe", "--yes")
        assert process.wait(DEADLINE) == 0
    assert not any(map(a.has, OWN_FOLDERS))


def test_doctor_names_a_service_that_has_not_started(a, line):
    assert "not running" not in a.process("doctor").stdout
    os.utime(a.path(".local/share/memsync/schedule.live"), (1e9, 1e9))
    said = a.process("doctor").stdout
    assert "cron is not running it" in said and "schedule install --live" in said


def test_a_refused_interval_leaves_the_service(a, line, programs):
    a.run("schedule", "install", "--live", "--every", "5m", code=64)
    a.run("schedule", "install", "--every", "7m", code=64)
    assert line in (programs.folder / "crontab.state").read_text()


def test_systemd_has_the_service_or_the_timer_and_never_both(a, programs):
    programs.add("systemctl")
    a.run("schedule", "install")
    a.run("schedule", "install", "--live")
    assert os.listdir(a.path(UNITS)) == ["memsync.service"]
    assert list(a.json("schedule", "print", "--live").values()) == [a.read(f"{UNITS}/memsync.service")]
    changes = [call[2:] for call in programs.calls() if "--now" in call]
    assert ["disable", "--now", "memsync.timer"] in changes and changes[-1] == [
        "enable",
        "--now",
        "memsync.service",
    ]
    a.run("schedule", "install")
    assert "oneshot" in a.read(f"{UNITS}/memsync.service") and "live" not in a.process("doctor").stdout
    changes = [call[2:] for call in programs.calls() if "--now" in call]
    assert changes[-2:] == [["disable", "--now", "memsync.service"], ["enable", "--now", "memsync.timer"]]


def test_a_homes_name_stays_text(world, programs):
    programs.add("launchctl", "schtasks", "systemctl", "crontab")
    (a,) = world.devices(["a <b> & %n $x"])
    program = str(a.path(".local/share/memsync/bin/memsync"))

    def text(scheduler):
        (only,) = a.json("schedule", "print", "--live", "--scheduler", scheduler).values()
        return only

    job = plistlib.loads(text("launchd").encode())
    assert job["ProgramArguments"] == [program, "hook", "live"] and job["KeepAlive"]
    task = ElementTree.fromstring(text("task-scheduler").encode("utf-16"))
    assert task.findtext(".//{*}Arguments") == f'--headless "{program}" hook live'
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    assert a.name not in text("systemd") + text("cron")
