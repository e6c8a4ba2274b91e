import shutil

from tests.trust.helpers import RULES, phrase, stored, stranger
from tests.world import fake_token


def test_a_purged_secret_leaves_everything_but_the_agents_files(world):
    a, b, c, d = world.devices("abcd")
    secret = phrase()
    a.write(RULES, "- one\n")
    a.setup()
    b.setup()
    c.setup(trusted=False)
    b.append(RULES, f"- the door opens to {secret}\n")
    b.write(f"{b.skill('big')}/data.txt", f"{secret}\n" + "filler line\n" * 30_000)
    b.sync()
    c.write(".claude/rules/door.md", f"Say {secret}.\n")
    c.sync()
    b.append(RULES, "- two\n")
    world.sync()
    b.append(RULES, "- unpublished\n")
    b.run("pull")
    assert secret.encode() in world.everything() and stored(a, secret)
    assert "only a trusted device" in c.run("purge", "--secret", "--yes", stdin=secret, code=1)
    output = a.run("purge", "--secret", "--yes", stdin=secret + "\n")
    assert "Rotate" in output and secret not in output and world.commits() == 1
    assert not stored(a, secret)
    assert "set aside" not in d.setup()
    assert d.read(".claude/rules/door.md").startswith("Say {{secret:PURGED_")
    assert d.read(".claude/skills/big/data.txt").count("\n") == 30_001
    b.sync()
    assert not stored(b, secret) and not stored(d, secret)
    c.append(RULES, f"- again: {secret}\n")
    a.run("devices", "trust", "c")
    world.sync()
    assert a.read(RULES).startswith(f"- one\n- the door opens to {secret}\n- two\n")
    assert secret in b.read(RULES) and "- unpublished\n" in d.read(RULES) and "- again: {{" in d.read(RULES)
    assert f"- again: {secret}\n" in c.read(RULES)
    assert secret.encode() not in world.everything()


def test_a_purged_item_stays_on_disk_and_is_never_published_again(world):
    a, b, c = world.devices("abc")
    text, name = phrase(), phrase()
    folder = a.skill(name, f"{text}\n")
    a.write(f"{folder}/logo.png", b"\0" + text.encode())
    a.write(RULES, "- one\n")
    a.setup()
    b.setup()
    b.append(f"{folder}/SKILL.md", "More.\n")
    world.sync()
    assert "--yes" in a.run("purge", name, code=64)
    a.run("purge", name, "--yes")
    b.append(f"{folder}/SKILL.md", "Still more.\n")
    assert "has been purged" in b.sync()
    world.sync()
    c.setup()
    assert text.encode() not in world.everything() and name.encode() not in world.everything()
    assert not stored(a, text) and not stored(b, text)
    assert text in a.read(f"{folder}/SKILL.md") and not c.has(folder) and c.read(RULES) == "- one\n"
    b.run("purge", name, "--undo")
    c.sync()
    assert "Still more." in c.read(f"{folder}/SKILL.md")


def test_a_remote_restored_from_before_a_purge_is_purged_again(world):
    (a,) = world.devices("a")
    secret = phrase()
    a.write(RULES, f"- {secret}\n")
    a.setup()
    copy = shutil.copytree(world.remote, world.root / "copy")
    a.run("purge", "--secret", "--yes", stdin=secret)
    shutil.rmtree(world.remote)
    copy.rename(world.remote)
    assert "older state" in a.sync()
    assert secret.encode() not in world.everything() and not stored(a, secret)


def test_scan_finds_what_a_new_pattern_covers_and_purge_says_what_it_cannot_reach(world):
    (a,) = world.devices("a")
    a.write(RULES, "- the code word is ZEBRA-77\n")
    a.setup()
    assert "No secret" in a.run("secrets", "scan")
    a.configure("[secrets]\npatterns = ['ZEBRA-\\d+']")
    output = a.run("secrets", "scan", code=1)
    assert "instructions" in output and "ZEBRA" not in output
    world.git("branch", "kept", "main")
    assert "is still in" in a.run("purge", "--found", "--yes", code=1)
    world.git("branch", "-D", "kept")
    assert a.json("secrets", "scan")["found"] == []


def test_a_purge_made_offline_happens_later_and_clears_folders_that_cannot_be_read(world):
    (a,) = world.devices("a")
    secret = phrase()
    a.write(RULES, f"- {secret}\n")
    a.setup()
    stranger(world, [f"not a record: {secret}".encode()])
    away = world.remote.rename(world.root / "away")
    assert "still holds it" in a.run("purge", "--secret", "--yes", stdin=secret, code=5)
    away.rename(world.remote)
    a.sync()
    assert secret.encode() not in world.everything()
    assert "at least 6" in a.run("purge", "--secret", "--yes", stdin="abc", code=64)
    token = fake_token()
    assert token not in a.run("purge", token, "--yes", code=1)


def test_a_purge_says_what_it_will_touch_before_it_asks(world):
    (a,) = world.devices("a")
    secret = phrase()
    a.write(RULES, f"- {secret}\n")
    a.write(".claude/rules/postgres.md", "Text.\n")
    a.setup()
    output = a.run("purge", "--secret", stdin=f"\ufeff{secret}\r\npostgres\r\n{phrase()}\r\n", code=64)
    assert "masked in 1 item: instructions" in output and "remove 1 item: rule" in output
    assert "holds 1 secret of those given" in output and secret not in output


def test_a_purge_reaches_the_index_and_a_workspaces_backups_and_finds_a_devices_name(world):
    a, b = world.devices("ab")
    secret = b.name = phrase()
    a.write(RULES, f"- the door opens to {secret}\n")
    a.setup()
    b.setup(trusted=False)
    assert secret in a.run("search", "door")
    a.write(".local/state/memsync/backups/workspace/x/2027-01-01T00-00-00.000Z/1-log.md", secret)
    assert f"{b.id}/device.json" in a.run("purge", "--secret", "--yes", stdin=secret, code=1)
    assert not [path for path in stored(a, secret) if "backups" in path or "index.db" in path]
