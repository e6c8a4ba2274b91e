"""The last release and the working tree as devices of one repository, upgraded one after the other.

These tests use commands and files only, so that they hold whatever the code looks like inside.
"""

import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from memsync.formats.inlined import split
from tests.automate.helpers import requests, settle, shell
from tests.released.fleet import Member, Version
from tests.trust.helpers import made_up, phrase, put_folder, stored, stranger, trust_seen_by
from tests.world import fake_token

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork and a shell")
plain_and_encrypted = pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
from_either_side = pytest.mark.parametrize("actor", ["release", "tree"])

TREE = Path(__file__).resolve().parents[2]
COMMIT = "aa618b6473bfe686d91a9bb1f8e28885bfbffc64"
ARCHIVE = Path(__file__).with_name(f"source-{COMMIT[:7]}.tar.gz")
ARCHIVE_SHA256 = "0acb1233442a163455892d6b9771fd78b0f488b9d1388a862d7d03221a74f7af"

AGENTS = "claude-code,codex"
RULES, CODEX_RULES = ".claude/CLAUDE.md", ".codex/AGENTS.md"
CONFIG = ".config/memsync/config.toml"
PICTURE = bytes(range(256))


def unpacked(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = unpacked(tmp_path_factory.mktemp("release").resolve())
    with closing(Version(folder, tmp_path_factory.mktemp("home"))) as version:
        yield version


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    with closing(Version(TREE, tmp_path_factory.mktemp("home"))) as version:
        yield version


@pytest.fixture(scope="module")
def future(release, tmp_path_factory):
    """The release, but with a version and a format that are far ahead."""
    folder = tmp_path_factory.mktemp("future").resolve()
    shutil.copytree(release.folder / "memsync", folder / "memsync")  # with its bytecode
    source = folder / "memsync/remote/folder.py"
    source.write_text(source.read_text().replace("\nFORMAT = 1\n", "\nFORMAT = 1000\n"))
    (folder / "memsync/__init__.py").write_text('__version__ = "1000.0"\n')
    with closing(Version(folder, tmp_path_factory.mktemp("home"))) as version:
        yield version


def key_of(device):
    return {"MEMSYNC_KEY": device.run("key", "show").strip()}


def join(world, name, version, encrypted, **options):
    """A device that has opened the project. The first starts the repository, and the others are trusted."""
    device = Member(world, name, version)
    device.project()
    if encrypted and world.members:
        device.setup(providers=AGENTS, env=key_of(world.members[0]), trusted=False, **options)
    else:
        device.setup(*["--encrypt"] * encrypted, providers=AGENTS, **options)
    return device


def sync(*devices):
    for device in devices:
        output = device.sync()
        assert "set aside" not in output and "damaged" not in output, output


def upgrade(device, tree):
    """Upgrade a device that is up to date. Nothing may come of that, except Codex's blocks for rules."""

    def everything():
        tip = device.world.git("rev-parse", "main")
        files, backups = device.files(), device.json("restore", "--list")
        if blocks:
            files[str(device.path(codex))] = split(device.read(codex))[0]
            backups = [each for each in backups if "AGENTS.md" not in str(each)]
        return tip, device.id, files, device.read(CONFIG), backups

    def questions():
        return [each | {"command": ""} for each in device.pending()]  # that is advice for people

    codex = ".codex/AGENTS.md"
    blocks = device.has(codex) and device.has(".claude/rules")
    before, pending = everything(), questions()
    device.install(tree)
    sync(device)
    full = device.json("sync")  # unlike a bare `memsync`, this never stops at the idle check
    assert (full["changes"], full["published"], questions()) == ([], 0, pending)
    assert everything() == before
    if blocks:
        held = {block.id for block in split(device.read(codex))[1]}
        assert held >= {f"rule/{path.stem}" for path in device.path(".claude/rules").glob("*.md")}


def lines(device, name=RULES):
    return sorted(line for line in device.read(name).splitlines() if line.startswith("- "))


def variable(server):
    return server.upper().replace("-", "_") + "_API_KEY"


def listed(words):
    return sorted(f"- {word}" for word in words)


def files_in(device, folder):
    return sorted(os.listdir(device.path(folder)))


def test_the_archive_is_frozen():
    assert hashlib.sha256(ARCHIVE.read_bytes()).hexdigest() == ARCHIVE_SHA256


def test_the_archive_is_the_released_commit():
    def files(data):
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            return {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}

    done = subprocess.run(["git", "-C", TREE, "archive", COMMIT, "memsync"], capture_output=True)
    if done.returncode:
        pytest.skip("this checkout's history does not reach the release")
    assert files(gzip.decompress(ARCHIVE.read_bytes())) == files(done.stdout)


def test_a_device_runs_the_version_that_it_was_given(world, release, tree):
    a = join(world, "a", release, False, extras=True)
    for version, other, code in ((release, tree, 0), (tree, release, 64)):
        a.install(version)
        # Only the release takes this -y for its own.
        a.run("save", "--type", "fact", "--topic", "t", "always", "pass", "-y", code=code)
        loaded = shell(a, "~/.local/share/memsync/bin/memsync --version", env={"PYTHONVERBOSE": "1"}).stderr
        assert f"{version.folder}/memsync/cli/" in loaded and f"{other.folder}/memsync/" not in loaded


def test_a_sync_is_remembered_in_the_state_that_the_release_made(world, release, tree):
    a, b = (join(world, name, release, False) for name in "ab")
    a.write(RULES, "- one\n")
    sync(a, b)
    b.install(tree)
    sync(b)
    a.append(RULES, "- two\n")
    sync(a, b)
    b.run("undo", "--yes")
    assert b.read(RULES) == "- one\n"


class Work:
    """What the devices have written so far, and so what each of them must hold, once."""

    def __init__(self):
        self.tags = []
        self.removed = []
        self.secrets = {}

    def add(self, device, tag):
        """One item of every kind, and one more line in the files that all devices edit."""
        self.tags.append(tag)
        self.secrets[tag] = device, fake_token()
        for name in (CODEX_RULES, f"{device.memory()}/MEMORY.md"):
            device.write(name, (device.read(name) if device.has(name) else "") + f"- {tag}\n")
        device.write(f"{device.memory()}/{tag}.md", f"Note {tag}.\n")
        device.write(f".claude/rules/{tag}.md", f"Rule {tag}.\n")
        device.write(f"{device.skill(tag)}/logo.png", PICTURE + tag.encode())
        device.write(f".claude/skills/{tag}/run.sh", "#!/bin/sh\n", 0o755)
        device.set_servers(**{tag: {"command": tag, "env": {"API_KEY": self.secrets[tag][1]}}})
        device.run("save", "--type", "fact", "--topic", "shared", f"Entry {tag}")
        device.run("journal", "append", "--task", "shared", "--phase", "step", f"Event {tag}")
        choice = f'[keep]\n"server/only-{tag}" = {{ devices = ["{device.name}"] }}\n'
        if "[keep]\n" in device.read(CONFIG):
            device.replace(CONFIG, "[keep]\n", choice)
        else:
            device.configure(choice)

    def remove(self, device, tag):
        self.removed.append(tag)
        for name in (RULES, f"{device.memory()}/MEMORY.md"):
            device.replace(name, f"- {tag}\n", "")
        for name in (f"{device.memory()}/{tag}.md", f".claude/rules/{tag}.md", f".claude/skills/{tag}"):
            device.remove(name)
        device.set_servers(**{tag: None})
        device.run("forget", *(row["id"] for row in device.json("read") if row["text"] == f"Entry {tag}"))

    def check(self, device):
        tags = sorted(set(self.tags) - set(self.removed))
        for name in (RULES, CODEX_RULES, f"{device.memory()}/MEMORY.md"):
            assert lines(device, name) == listed(tags)
        assert files_in(device, device.memory()) == ["MEMORY.md", *(f"{tag}.md" for tag in tags)]
        assert files_in(device, ".claude/rules") == [f"{tag}.md" for tag in tags]
        assert files_in(device, ".claude/skills") == files_in(device, ".agents/skills") == tags
        assert sorted(device.servers()) == sorted(device.servers("codex")) == tags
        for tag in tags:
            assert device.read(f"{device.memory()}/{tag}.md") == f"Note {tag}.\n"
            assert device.read(f".claude/rules/{tag}.md") == f"Rule {tag}.\n"
            assert device.path(f".agents/skills/{tag}/logo.png").read_bytes() == PICTURE + tag.encode()
            assert os.access(device.path(f".agents/skills/{tag}/run.sh"), os.X_OK)
            owner, secret = self.secrets[tag]
            # The release gives every server the same variable, and such a copy keeps it.
            values = [secret] if device is owner else ["${API_KEY}", f"${{{variable(tag)}}}"]
            assert device.servers()[tag]["env"] in [{"API_KEY": value} for value in values]
        assert sorted(row["text"] for row in device.json("read")) == [f"Entry {tag}" for tag in tags]
        events = device.json("journal", "read", "--task", "shared")
        assert [row["text"] for row in events] == [f"Event {tag}" for tag in self.tags]
        assert all(device.read(CONFIG).count(f"server/only-{tag}") == 1 for tag in self.tags)
        assert device.pending() == []


@plain_and_encrypted
def test_nothing_is_lost_or_doubled_while_the_devices_are_upgraded_in_turn(world, release, tree, encrypted):
    a, b = (join(world, name, release, encrypted) for name in "ab")
    work = Work()

    def both_work(stage, removed_by_a="", removed_by_b=""):
        for device, tag in ((a, removed_by_a), (b, removed_by_b)):
            work.add(device, f"{stage}-{device.name}")
            if tag:
                work.remove(device, tag)
        sync(a, b, a, b)
        work.check(a)
        work.check(b)

    work.add(a, "first")
    sync(a, b)
    both_work("old")
    upgrade(a, tree)
    both_work("mixed", "old-b", "old-a")
    upgrade(b, tree)
    both_work("new", "mixed-b", "first")
    for name, version in (("c", release), ("d", tree)):
        work.check(join(world, name, version, encrypted))
    remote = world.everything()
    assert not [tag for tag, (_, secret) in work.secrets.items() if secret.encode() in remote]
    assert (b"Note mixed-a" in remote) != encrypted


@plain_and_encrypted
def test_what_was_pending_is_settled_after_the_upgrade_and_the_release_follows(
    world, release, tree, encrypted
):
    a, b, lost = (join(world, name, release, encrypted) for name in ("a", "b", "lost"))
    a.write(RULES, "- one\n- two\n")
    for name in "wxyz":
        a.write(f".claude/rules/{name}.md", f"Rule {name}.\n")
    a.run("devices", "retire", "lost", "--yes")  # after which the recovery key makes nobody trusted
    guest = Member(world, "guest", release)
    guest.set_servers(good={"command": "good"}, bad={"command": "bad"})
    guest.skill("later")
    guest.setup(env=key_of(a) if encrypted else {}, trusted=False)
    sync(b)
    a.replace(RULES, "- two", "- deux")
    b.replace(RULES, "- two", "- zwei")
    for name in "xyz":
        a.remove(f".claude/rules/{name}.md")
    sync(b, a, b, a)

    upgrade(a, tree)
    assert not a.servers() and not a.has(".claude/skills/later") and b.has(".claude/rules/x.md")
    pending = a.pending()
    assert len(pending) == 5

    def id_of(kind, word):
        (found,) = [each for each in pending if each["kind"] == kind and word in each["summary"]]
        return found["id"]

    a.run("resolve", id_of("conflict", ""), "--keep", "b", "--yes")
    a.run("approve", id_of("delete", ""), "--yes")
    a.run("approve", id_of("held", "good"), "--yes")
    a.run("reject", id_of("held", "bad"), "--yes")
    sync(b)
    assert list(b.servers()) == ["good"] and not b.has(".claude/skills/later")
    b.run("devices", "trust", guest.id)
    sync(a, b)
    for device in (a, b):
        assert (lines(device), files_in(device, ".claude/rules")) == (listed(["one", "zwei"]), ["w.md"])
        assert (list(device.servers()), files_in(device, ".claude/skills")) == (["good"], ["later"])
        assert device.pending() == []
    assert trust_seen_by(a) == trust_seen_by(b) and trust_seen_by(a)["guest"] == "trusted"
    assert "retired" in lost.process().stdout + lost.process().stderr


@plain_and_encrypted
def test_offline_edits_and_backups_outlast_the_upgrade(world, release, tree, encrypted):
    a, b = (join(world, name, release, encrypted) for name in "ab")
    a.write(RULES, "- one\n")
    a.write(".claude/rules/style.md", "Tabs.\n")
    sync(a, b)
    b.write(".claude/rules/style.md", "Spaces.\n")
    sync(b, a)
    (backup,) = a.json("restore", "--list", "style.md")

    away = world.remote.rename(world.root / "away")
    a.append(RULES, "- recorded offline\n")
    a.write(f"{a.skill('offline')}/logo.png", PICTURE)
    a.run("save", "--type", "fact", "--topic", "t", "Saved offline")
    a.sync(code=5)
    a.append(RULES, "- never recorded\n")
    away.rename(world.remote)
    b.append(RULES, "- meanwhile\n")
    sync(b)

    a.install(tree)
    assert a.json("restore", "--list", "style.md") == [backup]
    a.run("restore", "style.md", "--at", backup["backup"], "--yes")
    sync(a, b)
    for device in (a, b):
        assert lines(device) == listed(["one", "recorded offline", "never recorded", "meanwhile"])
        assert device.read(".claude/rules/style.md") == "Tabs.\n"
        assert device.path(".claude/skills/offline/logo.png").read_bytes() == PICTURE
        assert [row["text"] for row in device.json("read")] == ["Saved offline"]


def test_the_releases_hooks_and_queue_serve_the_upgrade(world, release, tree):
    a, b = join(world, "a", release, False, extras=True), join(world, "b", release, False)
    sync(a)
    upgrade(a, tree)
    a.install(release)
    a.write(RULES, "- before the upgrade\n")
    session = {"session_id": "left", "cwd": str(a.path("code/api"))}
    # The worker is a new Python, and cannot start without its library. So the request stays.
    broken = {"PYTHONHOME": str(world.root / "nowhere")}
    a.run("hook", "session-end", "--agent", "claude-code", stdin=json.dumps(session), env=broken)
    assert len(requests(a)) == 1

    a.install(tree)
    settings = a.read(".claude/settings.json")
    ((hook,),) = [each["hooks"] for each in json.loads(settings)["hooks"]["SessionEnd"]]
    done = shell(a, hook["command"], input=json.dumps(session | {"session_id": "next"}))
    assert (done.returncode, done.stderr) == (0, "")
    settle(a)
    sync(b)
    assert b.read(RULES) == "- before the upgrade\n"
    assert len([row for row in b.json("journal", "tail") if row["phase"] == "done"]) == 2

    a.run("hooks", "install")
    before, after = (json.loads(each)["hooks"] for each in (settings, a.read(".claude/settings.json")))
    assert before == {event: after[event] for event in before} and "Stop" in after
    a.run("hooks", "uninstall")
    assert not a.has(".claude/settings.json") or "memsync" not in a.read(".claude/settings.json")


def pair(world, release, tree, actor, encrypted):
    """Two devices of the release, of which one has been upgraded. The first runs what `actor` names."""
    a, b = (join(world, name, release, encrypted) for name in "ab")
    (a if actor == "tree" else b).install(tree)
    return a, b


@plain_and_encrypted
@from_either_side
def test_a_purge_reaches_the_other_version(world, release, tree, actor, encrypted):
    a, b = pair(world, release, tree, actor, encrypted)
    secret, private = phrase(), phrase()
    b.write(RULES, f"- the door opens to {secret}\n")
    b.write(".claude/rules/diary.md", f"{private}\n")
    sync(b, a)
    b.append(RULES, "- unpublished\n")
    b.run("pull")
    assert stored(b, secret) and stored(b, private)
    a.run("purge", "diary", "--yes")
    a.run("purge", "--secret", "--yes", stdin=secret)
    assert world.commits() == 1
    sync(b)
    assert not stored(b, private) and secret in b.read(RULES)
    c = join(world, "c", b.version, encrypted)
    door, unpublished = c.read(RULES).splitlines()
    assert door.startswith("- the door opens to {{secret:PURGED_") and unpublished == "- unpublished"
    assert not c.has(".claude/rules/diary.md") and not stored(c, secret)
    assert not [each for each in (secret, private) if each.encode() in world.everything()]


@from_either_side
def test_encrypting_inviting_retiring_and_rotating_reach_the_other_version(world, release, tree, actor):
    a, b = pair(world, release, tree, actor, False)
    stranger = join(world, "stranger", b.version, False, trusted=False)
    a.write(RULES, "- plain\n")
    sync(a, b)
    a.setup("--encrypt", providers=AGENTS)
    b.append(RULES, "- sealed\n")
    sync(b)
    assert "is encrypted" in stranger.sync(code=1)

    guest = Member(world, "guest", b.version)
    guest.set_servers(invited={"command": "s"})
    guest.setup(env={"MEMSYNC_INVITE": a.json("devices", "invite")["token"]}, trusted=False)
    lost, old_key = join(world, "lost", b.version, True), key_of(a)
    a.run("devices", "retire", "lost", "--yes")
    a.run("key", "rotate", "--yes")
    b.append(RULES, "- rotated\n")
    sync(b, a)
    assert key_of(b) == key_of(a) != old_key
    assert trust_seen_by(a) == trust_seen_by(b)
    for device in (a, b):
        assert (lines(device), list(device.servers())) == (
            listed(["plain", "sealed", "rotated"]),
            ["invited"],
        )
    assert "key has been changed" in lost.sync(code=1) and lines(lost) == listed(["plain", "sealed"])
    assert b"- sealed" not in world.everything()

    late = Member(world, "late", b.version)
    joining = ("setup", world.remote, "--yes", "--providers", AGENTS)
    keyless = late.process(*joining)  # the release refuses, and this version waits to be approved
    assert "encrypted" in (keyless.stdout + keyless.stderr).lower() and not late.has(RULES)
    assert "key has been changed" in late.run(*joining, env=old_key, code=1)
    late.setup(env=key_of(a), trusted=False)
    assert lines(late) == lines(a)


@plain_and_encrypted
def test_both_versions_say_that_they_cannot_read_a_newer_format(world, release, tree, future, encrypted):
    a, b = pair(world, release, tree, "tree", encrypted)
    c = join(world, "c", release, encrypted)
    c.write(RULES, "- readable\n")
    sync(c, a, b)
    c.install(future)
    c.append(RULES, "- from the future\n")
    sync(c)
    for device in (a, b):
        device.append(RULES, f"- from {device.name}\n")
    for device in (a, b, a):
        assert "a newer memsync wrote it; upgrade with `memsync update`" in device.sync()
    assert lines(a) == lines(b) == listed(["readable", "from a", "from b"])
    b.install(future)
    sync(b)
    assert lines(b) == listed(["readable", "from a", "from b", "from the future"])


def test_an_unknown_kind_that_the_release_let_in_from_a_stranger_is_held_after_the_upgrade(
    world, release, tree
):
    a = join(world, "a", release, False)
    friend, other = (
        stranger(world, [made_up(f"global/gadget/{name}", {"value": 1})], name=name) for name in "xy"
    )
    a.run("devices", "trust", friend.id)
    assert not a.pending() and "gadget y" in a.run("log")
    a.install(tree)
    a.sync()
    assert [(each["kind"], each["key"]) for each in a.pending()] == [("held", "global/gadget/y")]
    assert "gadget x" in a.run("log") and "gadget y" not in a.run("log")
    a.run("devices", "trust", other.id)
    assert not a.pending() and "gadget y" in a.run("log")


@plain_and_encrypted
def test_shares_pass_the_release_by_and_open_after_the_upgrade(world, release, tree, encrypted):
    def key_on(device):
        return device.servers()["keyed"]["env"]["API_KEY"]

    a, b, c = (join(world, name, release, encrypted) for name in "abc")
    a.set_servers(keyed={"command": "s", "env": {"API_KEY": (value := fake_token())}})
    sync(a, b, c)
    if encrypted:
        a.run("secrets", "share", "API_KEY")
        a.install(tree)
        sync(a, b, c)
        assert key_on(join(world, "d", tree, encrypted)) == value
    else:
        c.set_servers(keyed={"command": "s", "env": {"API_KEY": "changeme"}})
        sync(c)
        c.install(tree)
        c.run("setup", "--yes", "--no-hooks", "--no-skill", "--carry-secrets")
        assert b'"type":"carry"' not in world.everything()
        a.install(tree)
    a.run("setup", "--yes", "--no-hooks", "--no-skill", "--carry-secrets")
    a.replace(".claude.json", value, rotated := fake_token())
    sync(a, b, c)
    assert key_on(b) == (value if encrypted else "${API_KEY}")
    b.install(tree)
    sync(b)
    assert key_on(b) == rotated and key_on(c) == (value if encrypted else "changeme")


def test_a_credential_that_the_release_published_is_pointed_out_and_harms_nothing(world, release, tree):
    a, b = (join(world, name, release, False) for name in "ab")
    skill, value = a.skill("deploy"), os.urandom(8).hex()
    a.skill("other")
    for name, text in {".token": value, ".gitignore": "out/\n", "out/x": "made", "a.p12": PICTURE}.items():
        a.write(f"{skill}/{name}", text)
    sync(a, b)
    a.install(tree)
    told = a.run("status")
    assert "memsync purge global/skill/deploy/.token" in told and "out/x is in the repository" in told
    a.remove(f"{skill}/out")
    a.remove(f"{skill}/a.p12")
    b.write(f"{skill}/.token", "another")
    sync(b, a, b)
    assert a.read(f"{skill}/.token") == value and b.has(f"{skill}/out/x") and b.has(f"{skill}/a.p12")
    a.run("purge", "global/skill/deploy/.token", "--yes")
    assert ".token is in the repository" not in a.told() and a.read(f"{skill}/.token") == value
    a.remove(skill)
    sync(a, b, a)
    assert not a.has(skill) and not b.has(f"{skill}/SKILL.md")


def test_only_what_the_release_has_mirrored_counts_as_agreed(world, release, tree):
    a = join(world, "a", release, False)
    for folder in ("mirrored", "seen", "replaced"):
        a.project(folder, url="")
        a.write(f"{folder}/CLAUDE.md", "- one\n")
    for folder in ("mirrored", "replaced"):
        a.run("init", "--providers", AGENTS, cwd=folder)
    sync(a)
    a.remove("replaced")
    a.project("replaced", url="")
    for folder in ("mirrored", "seen", "replaced"):
        a.write(f"{folder}/.memsync/config.toml", a.read("mirrored/.memsync/config.toml"))
        a.write(f"{folder}/CLAUDE.md", "- one\n- two\n")
    a.install(tree)
    a.run("hook", "timer")
    assert "two" in a.read("mirrored/AGENTS.md")
    assert not a.has("seen/AGENTS.md") and not a.has("replaced/AGENTS.md")


def test_a_device_that_waits_for_the_key_does_not_disturb_the_release(world, release, tree):
    old, new = join(world, "old", release, True), join(world, "new", tree, True)
    late = Member(world, "late", tree)
    late.write(RULES, "- from late\n")
    late.setup(trusted=False)
    assert "set aside" not in old.sync() and trust_seen_by(old)["late"] == "untrusted"
    old.run("devices", "trust", late.id)  # the release sends no key
    assert "is encrypted" in late.sync(code=1)
    new.sync()
    late.sync()
    assert "set aside" not in old.sync() and old.read(RULES) == "- from late\n"
    assert key_of(old) == key_of(late) and b"from late" not in world.everything()


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_repository_that_the_release_began_beside_a_foreign_folder_can_be_converted(
    world, release, tree, names
):
    put_folder(world, "laptop", {"hosts": b"theirs"})
    devices = [Member(world, name, release) for name in names]
    for device in devices:
        device.write(RULES, f"- from {device.name}\n")
        device.setup(trusted=False)
        device.install(tree)
    for device in devices:
        for other in set(devices) - {device}:
            device.run("devices", "trust", other.id)
    first = devices[0]
    first.run("purge", "--secret", "--yes", stdin="from a")
    first.setup("--encrypt", trusted=False)
    sync(*devices)
    assert trust_seen_by(first) == dict.fromkeys(names, "trusted") and key_of(first) == key_of(devices[-1])
    assert world.git("show", "main:devices/laptop/hosts") == b"theirs"


def test_what_the_release_left_of_a_purged_value_goes_at_the_upgrade(world, release, tree):
    a, token = join(world, "a", release, False), fake_token()
    a.write(RULES, f"- use {token}\n")
    a.sync()
    a.run("purge", "--secret", "--yes", stdin=token)
    assert stored(a, token)
    a.install(tree)
    a.append(RULES, "- two\n")
    a.sync()
    assert not stored(a, token) and a.read(CODEX_RULES) == f"- use {token}\n- two\n"
