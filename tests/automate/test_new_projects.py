"""A project of an owner that has never been published is named before anything of it leaves."""

import json
import shlex
import shutil
import sqlite3
import subprocess

import pytest

from memsync.places.projects.newcomers import GRACE, VARIABLE, owner_of
from tests.automate.helpers import DEADLINE, STATE, hook, make_stale, settle
from tests.world import PROGRAM

KEEP_BACK = "memsync setup --exclude-project 'github.com/acme/*'"


@pytest.fixture
def laptop(a):
    del a.environment[VARIABLE]
    a.configure(f"[hooks]\nbudget = {DEADLINE}")
    a.sync()
    return a


def work(device, name="api", owner="acme"):
    memory = device.project(f"code/{name}", f"git@github.com:{owner}/{name}.git")
    device.write(f"{memory}/note.md", f"- about {name}\n")


@pytest.mark.parametrize(
    ("project", "owner"),
    [
        ("github.com/acme/api#3fa9c1", "github.com/acme"),
        ("gitlab.com/acme/team/api", "gitlab.com/acme"),
        ("nas/api", "nas"),
        *((each, "") for each in ("~/code/api", "/srv/api", "C:/code/api", "api", "")),
    ],
)
def test_owners(project, owner):
    assert owner_of(project) == owner


def test_a_typed_sync_names_it_and_the_command_keeps_all_of_it_back(laptop, world):
    work(laptop)
    laptop.run("save", "--type", "fact", "--topic", "ops", "a fact of work", cwd="code/api")
    for unread in (["hook", "timer"], ["--quiet"], ["status"], ["sync", "--dry-run"]) * 2:
        laptop.run(*unread)
    laptop.append(".claude/CLAUDE.md", "- personal\n")
    assert KEEP_BACK in laptop.run("sync") and b"- personal" in world.everything()
    laptop.run("hook", "timer")
    laptop.run(*shlex.split(KEEP_BACK)[1:])
    assert "is new" not in laptop.sync()
    assert not any(word in world.everything() for word in (b"acme", b"about api", b"fact of work"))


@pytest.mark.parametrize("offline", [False, True])
def test_the_command_that_keeps_it_back_needs_no_terminal_or_remote(laptop, world, offline):
    work(laptop)
    assert KEEP_BACK in laptop.sync()
    away = world.remote.rename(world.root / "away") if offline else world.remote
    said = laptop.run(*shlex.split(KEEP_BACK)[1:], code=5 * offline)
    assert "stay on this device" in said and "matches no" not in said
    away.rename(world.remote)
    laptop.sync()
    assert b"acme" not in world.everything() and not laptop.has(".claude/skills/memsync")


def test_it_needs_no_answer_and_the_owner_is_named_once(laptop, world):
    work(laptop)
    assert KEEP_BACK in laptop.sync() and b"acme" not in world.everything()
    assert "is new" not in laptop.sync() and b"about api" in world.everything()
    work(laptop, "web")
    assert "is new" not in laptop.sync() and b"about web" in world.everything()

    work(laptop, "tool", "other")
    laptop.setup()
    assert b"about tool" in world.everything()


def test_an_end_hook_waits_for_a_start_to_name_it(laptop, world):
    def fire(event):
        make_stale(laptop)
        answer = hook(laptop, event, cwd="code/api")
        settle(laptop)
        return answer

    work(laptop)
    fire("session-end")
    assert KEEP_BACK in fire("session-start")["systemMessage"]
    laptop.run("hook", "timer")
    assert b"acme" not in world.everything()
    fire("session-end")
    assert b"about api" in world.everything()


@pytest.mark.posix
def test_a_device_that_only_cron_syncs_tells_what_waits_and_what_releases_it(laptop, world):
    (server,) = world.devices(["server"])
    del server.environment[VARIABLE]
    server.setup()
    work(server)
    work(server, "tool", "other")
    cron = shutil.copy(shutil.which("sh"), server.path("cron"))
    job = [cron, "-c", '"$0" sync; "$0"; "$0" hook timer; :', PROGRAM]
    subprocess.run(job, env=server.environment, cwd=server.home, input=b"", capture_output=True)
    for said in (server.run("status"), server.run("doctor", code=1).replace("fix: ", ": ")):
        assert "github.com/acme/api, github.com/other/tool" in said
        assert "run this twice: memsync sync" in " ".join(said.split()).replace(" :", ":")
    assert b"about" not in world.everything()

    work(laptop, "web")
    laptop.setup()
    server.run("hook", "timer")
    assert b"about api" in world.everything() and b"about tool" not in world.everything()

    assert "github.com/other/tool is new" in server.sync()
    assert "To publish it now, run: memsync sync" in server.run("status")
    db = sqlite3.connect(server.path(f"{STATE}/state.db"))
    with db:
        (named,) = db.execute("SELECT value FROM meta WHERE name = 'new projects'").fetchone()
        earlier = json.dumps({project: at - GRACE for project, at in json.loads(named).items()})
        db.execute("UPDATE meta SET value = ? WHERE name = 'new projects'", (earlier,))
    db.close()
    server.run("hook", "timer")
    assert b"about tool" in world.everything()


def test_an_upgrade_holds_nothing_back_and_keep_says_what_it_ignores(laptop, world):
    memory = laptop.project("code/api", "git@github.com:acme/api.git")
    laptop.run("hook", "timer")
    db = sqlite3.connect(laptop.path(f"{STATE}/state.db"))
    with db:
        assert db.execute("DELETE FROM meta WHERE name LIKE '% projects' AND name NOT LIKE 'kept%'").rowcount
    db.close()
    laptop.write(f"{memory}/note.md", "- about api\n")
    idle = ["github.com/acme/*", "project:api", "~/work/*", "*/acme/*"]
    rules = (f'"{each}" = {{ devices = ["a"] }}' for each in [*idle, "skill/x-*", "mcp:db", "*/deploy"])
    laptop.configure("[keep]\n" + "\n".join(rules))
    laptop.run("hook", "timer")
    assert b"about api" in world.everything()
    said = [line for line in laptop.run("status").splitlines() if "does nothing" in line]
    assert {line.split("`")[1] for line in said} == set(idle) and all("--space" in line for line in said)
