"""A space's claims reach the other devices, and a published project moves to its space."""

import json

import pytest

from memsync.places.projects.newcomers import VARIABLE
from memsync.sync import pipeline
from memsync.sync.options import Options
from tests.situations.test_spaces import ACME, PLAIN, all_files, second_remote
from tests.sync.test_stages import home_of
from tests.terminal import converse

PATTERN = "git.example.invalid/acme/*"
CLAIM = "--space", "dayjob", "--projects", PATTERN, *PLAIN
WORDS = b"acme", b"billing", b"dayjob", b"Employer"


def note(device, name):
    device.write(f"{device.project('code/billing', ACME)}/{name}.md", f"Employer {name}\n")


def save(device, text, *options, cwd="code/billing"):
    device.run("save", "--type", "fact", "--topic", "ops", *options, text, cwd=cwd)


def found(data):
    return [word for word in WORDS if word in data]


def lacking(space, *texts):
    data = space.everything()
    return [each for each in texts if f"Employer {each}".encode() not in data]


def answer(device, verb):
    (pending,) = device.json("status", "--space", "default")["pending"]
    device.run(verb, pending["id"], "--space", "default")


@pytest.mark.long
def test_a_device_without_the_space_holds_the_project_until_a_person_says_otherwise(world):
    work, (laptop, desktop, late) = second_remote(world), world.devices(["laptop", "desktop", "late"])
    laptop.setup()
    desktop.setup()
    note(laptop, "first")
    laptop.run("setup", work.remote, *CLAIM)
    note(desktop, "second")
    save(desktop, "Employer entry")
    assert "laptop has it in the space dayjob" in desktop.sync()
    save(desktop, "Employer entry, later")

    # A newcomer waits for the claims, and any device that has read them passes them on.
    del late.environment[VARIABLE]
    note(late, "third")
    assert "devices trust" in late.setup(trusted=False) and "claims reach this one" in late.sync()
    desktop.run("devices", "trust", late.id)
    assert "laptop has it" in late.sync()
    world.sync()
    commits = world.commits()
    world.sync()
    assert not found(world.everything()) and world.commits() == commits

    laptop.replace(".config/memsync/spaces/dayjob/config.toml", "acme", "other")
    laptop.sync()
    for device in (laptop, desktop, late):
        assert "no longer claimed" in device.run("sync", "--space", "default")
    answer(late, "reject")
    late.sync()
    assert not found(world.everything()) and not late.pending()
    answer(desktop, "approve")
    assert lacking(world, "first", "second", "third") == ["first", "third"]


def test_keep_local_reaches_the_other_devices_only_on_request(world):
    laptop, desktop = world.devices(["laptop", "desktop"])
    laptop.setup("--exclude-project", PATTERN)
    desktop.setup()
    assert b'"type":"claim"' not in world.everything()
    laptop.replace(".config/memsync/config.toml", "[projects]", "[projects]\ntell_devices = true")
    laptop.sync()
    note(desktop, "second")
    assert "laptop keeps it local" in desktop.sync() and not found(world.everything())


@pytest.mark.long
def test_a_published_project_moves_whole_and_is_purged_with_its_name(world):
    work, (laptop, other, desktop) = second_remote(world), world.devices(["laptop", "other", "desktop"])
    for device in (laptop, other, desktop):
        device.setup()
    note(laptop, "first")
    first = f"{laptop.memory('code/billing')}/first.md"
    laptop.append(first, "Employer mistake\n")
    laptop.sync()
    laptop.replace(first, "Employer mistake\n", "")
    note(other, "theirs")
    save(other, "Personal entry", cwd="")
    save(other, "Employer shared entry")
    save(other, "Employer local entry", "--scope", "project-local")
    other.run("journal", "append", "--task", "t", "--phase", "start", "Employer event", cwd="code/billing")
    other.sync()
    desktop.sync()
    save(laptop, "Employer unsynced entry", "--scope", "project-local")
    assert "Employer local" in desktop.run("search", "Employer")

    assert "memsync purge --moved" in laptop.run("setup", work.remote, *CLAIM)
    assert not lacking(work, "first", "theirs", "shared entry", "local entry", "event", "unsynced entry")
    assert laptop.read(first) == "Employer first\n"
    assert b"Personal" not in work.everything() and b"unsynced" not in world.everything()
    assert laptop.run("read", "--topic", "ops", cwd="code/billing").count("Employer") == 3
    notes = laptop.json("search", "Employer", "--kind", "note", cwd="code/billing")
    origins = {row["device"] for row in notes}
    assert "laptop" in origins and "other" not in origins

    note(other, "held")
    work.remote.rename(work.remote.with_name("away"))
    save(laptop, "Employer offline entry")
    assert "nothing is purged" in laptop.run("purge", "--moved", "--yes", code=1)
    work.remote.with_name("away").rename(work.remote)
    assert "still in" not in laptop.run("purge", "--moved", "--yes")
    for device in (other, desktop, laptop):
        device.sync()
    assert not found(world.everything()) and b"Personal entry" in world.everything()
    assert "Employer" not in desktop.run("search", "entry") and b"Employer" not in all_files(desktop)
    assert "Personal entry" in desktop.run("read", "--topic", "ops")
    assert "purge" not in laptop.told("--space", "default")

    other.run("setup", work.remote, *CLAIM)
    laptop.run("sync", "--space", "dayjob")
    assert laptop.read(f"{laptop.memory('code/billing')}/held.md") == "Employer held\n"
    assert other.run("read", "--topic", "ops", cwd="code/billing").count("Employer") == 4

    # A purged project can come back, when asked.
    for device in (other, laptop):
        device.replace(".config/memsync/spaces/dayjob/config.toml", "acme", "other")
        device.run("sync", "--space", "dayjob")
        device.run("sync", "--space", "default")
    assert not found(world.everything())
    answer(laptop, "approve")
    assert not lacking(world, "first", "held")


def test_a_guest_cannot_read_the_claims(world):
    laptop, guest = world.devices(["laptop", "guest"])
    laptop.setup("--encrypt")
    token = laptop.json("devices", "invite")["token"]
    guest.setup(env={"MEMSYNC_INVITE": token}, trusted=False)
    laptop.run("setup", second_remote(world).remote, *CLAIM)
    guest.sync()
    notices = [json.loads(line) for line in world.everything().splitlines() if b'"type":"claim"' in line]
    assert notices and all(laptop.id in each["wraps"] and guest.id not in each["wraps"] for each in notices)
    assert not guest.has(".local/share/memsync/held")


def test_on_a_terminal_the_claim_names_the_purge(world):
    work, (laptop,) = second_remote(world), world.devices(["laptop"])
    note(laptop, "first")
    laptop.setup()
    answers = [("Send masked", "n"), ("Go ahead?", "y")]
    code, shown = converse(
        laptop, ["setup", work.remote, *(each for each in CLAIM if each != "--yes")], answers
    )
    assert code == 0 and "memsync purge --moved" in shown and found(world.everything()), shown
    code, shown = converse(laptop, ["purge", "--moved"], [("whole history?", "y")])
    assert code == 0 and not found(world.everything()) and not lacking(work, "first"), shown


def test_a_purged_project_comes_back_though_a_prompt_rolls_that_pass_back(world, monkeypatch):
    work, (laptop,) = second_remote(world), world.devices(["laptop"])
    note(laptop, "first")
    laptop.setup(providers="claude-code,codex")
    laptop.run("setup", work.remote, *CLAIM)
    laptop.run("purge", "--moved", "--yes")
    laptop.replace(".config/memsync/spaces/dayjob/config.toml", "acme", "other")
    for space in ("dayjob", "default"):
        laptop.run("sync", "--space", space)
    (claim,) = laptop.json("status", "--space", "default")["pending"]
    for root in (".claude/skills", ".agents/skills"):
        laptop.skill("clashing", f"From {root}\n", root)
    options = Options(strategy="prompt", prompt=lambda pending: "mine", decisions={claim["id"]: "approve"})
    assert len(pipeline.sync(home_of(laptop, monkeypatch), options).settled) == 2
    assert not lacking(world, "first")
