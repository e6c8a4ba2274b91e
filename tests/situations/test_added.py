"""`add` and `drop`: any file or folder under the home."""

import json
import os
import random
from contextlib import contextmanager

import pytest

from memsync.home import Home
from memsync.places.added.named import carry, is_here_or_coming
from memsync.places.added.refusals import Refusals
from memsync.store.store import opened
from memsync.system.environment import Environment, Paths
from tests.world import fake_token

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
SCRIPT = "#!/bin/sh\necho one\n"


@contextmanager
def inside(device):
    folders = (
        ".config/memsync/config.toml",
        ".local/state/memsync",
        ".local/share/memsync",
        ".cache/memsync",
    )
    paths = Paths(str(device.home), *(str(device.path(each)) for each in folders))
    home = Home.load(Environment({}, str(device.home)), paths)
    with opened(home, dry_run=False) as store:
        yield home, store


def kinds(device):
    return [each["kind"] for each in device.pending()]


@pytest.fixture
def pair(world):
    a, b = world.devices("ab")
    a.setup()
    b.setup()
    return a, b


def test_a_folder_travels_once_agreed_and_drop_deletes_nothing(world, pair):
    a, b = pair
    token, binary = fake_token(), b"\0\xff" + random.Random(1).randbytes(100_000).replace(b"<", b"")
    a.write("tools/run.sh", SCRIPT, 0o755)
    a.write("tools/.rc", f"TOKEN={token}\n")
    a.write("tools/data/logo.bin", binary)
    a.write("tools/notes.md", "Public.\n<private>walrus</private>\n")
    a.write("tools/.env", "A=narwhal\n")
    a.write("tools/skipped.log", "narwhal\n")
    a.write(".aws/config", "narwhal\n")
    a.path("tools/aws").symlink_to(a.path(".aws/config"))
    a.configure('exclude = ["*.log"]')
    b.write("tools/mine.txt", "beluga\n")
    assert "~/tools is added" in a.run("add", "tools")
    b.sync()
    b.sync()
    assert kinds(b) == ["added"] and os.listdir(b.path("tools")) == ["mine.txt"]
    assert not any(word.encode() in world.everything() for word in (token, "walrus", "narwhal", "beluga"))

    assert "Here already: ~/tools/mine.txt" in b.run("approve")
    assert b.read("tools/run.sh") == SCRIPT and os.access(b.path("tools/run.sh"), os.X_OK)
    assert b.path("tools/data/logo.bin").read_bytes() == binary
    assert sorted(os.listdir(b.path("tools"))) == [".rc", "data", "mine.txt", "notes.md", "run.sh"]
    b.append("tools/run.sh", "echo two\n")
    b.sync()
    a.sync()
    assert a.read("tools/mine.txt") == "beluga\n" and "two" in a.read("tools/run.sh")
    a.run("restore", "tools/run.sh")
    assert a.read("tools/run.sh") == SCRIPT

    assert "part of the added folder" in a.run("drop", "tools/run.sh", code=1)
    a.write("tools/late.txt", "orca\n")
    assert "late" not in a.run("drop", "tools")
    before = b.files()
    a.remove("tools/notes.md")
    world.sync()
    assert b.files() == before and not kinds(b) and b"orca" not in world.everything()


def test_in_an_agents_folder_files_arrive_unasked_but_none_leaves_unasked(world, pair):
    a, b = pair
    for name in ("same", "other", "new"):
        a.write(f".claude/scripts/{name}.sh", SCRIPT, 0o755)
    b.write(".claude/scripts/same.sh", SCRIPT, 0o755)
    a.run("add", ".claude/scripts")
    b.sync()
    assert b.read(".claude/scripts/new.sh") == SCRIPT and not kinds(b)
    b.write(".claude/scripts/mine.sh", "beluga\n")
    b.sync()
    assert kinds(b) == ["added"]
    for name in ("same", "other", "new"):
        a.remove(f".claude/scripts/{name}.sh")
    assert kinds(a) == ["delete"]
    b.run("reject")
    assert not kinds(b) and b"beluga" not in world.everything()
    assert b.json("add")["added"] == [{"path": "~/.claude/scripts", "type": "folder", "here": False}]
    b.run("add", ".claude/scripts")
    assert b"beluga" in world.everything()


def test_the_receiver_refuses_by_its_own_links_and_takes_nothing_from_a_guest(world, pair):
    a, b = pair
    a.write("keys/config", "Host x\n")
    a.write(".claude/scripts/deep/authorized_keys", "x\n")
    b.write(".ssh/known_hosts", "beluga\n")
    b.path("keys").symlink_to(b.path(".ssh"))
    b.path(".claude/scripts").mkdir(parents=True)
    b.path(".claude/scripts/deep").symlink_to(b.path(".ssh"))
    a.run("add", "keys", ".claude/scripts")
    assert "~/keys is added, but is not synced here: it holds credentials" in b.sync()
    assert os.listdir(b.path(".ssh")) == ["known_hosts"] and not kinds(b)

    (guest,) = world.devices("g")
    guest.setup(trusted=False, env={"MEMSYNC_INVITE": a.run("devices", "invite").strip()})
    guest.append(".claude/scripts/deep/authorized_keys", "y\n")
    guest.write(".claude/run.sh", SCRIPT)
    guest.run("add", ".claude/run.sh")
    a.sync()
    assert not a.has(".claude/run.sh")
    assert a.read(".claude/scripts/deep/authorized_keys") == "x\n"


def test_a_named_script_travels(pair):
    a, b = pair
    names = ".claude/hooks/check.sh", "bin/line.sh"
    with inside(a) as (home, store):
        refusals = Refusals(home, store)
        assert [carry(home, store, refusals, str(a.write(name, SCRIPT))) for name in names] == ["", ""]
        assert carry(home, store, refusals, str(a.write(".ssh/rc", SCRIPT))) == "it holds credentials"
    hooks = [{"type": "command", "command": f"~/{name}"} for name in names]
    a.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}))
    a.run("push")
    b.run("push")
    with inside(b) as (home, store):
        assert [is_here_or_coming(home, store, str(b.path(name))) for name in names] == [True, False]
    b.sync()
    assert [b.has(name) for name in names] == [True, False]


REFUSED = """
    .ssh/ .ssh/config .SSH/config .aws/config .config/ .config/gh/hosts.yml .netrc .claude/ .claude.json
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .gemini/.env .copilot/config.json
    .local/share/opencode/opencode.db .config/memsync/config.toml .local/share/memsync/device.key .local/
    .claude/history.jsonl .claude/projects/ .claude/plugins/cache/x/run.sh .claude/settings.json .bash_history
    .claude/CLAUDE.md .claude/skills/x/run.sh .claude/commands/x.md .agents/ code/x/.git/config code/x/.env
    dotfiles/ssh/config link-to-ssh/config bin/id_ed25519 a/../.ssh/config .codex/sessions/ dotfiles/
    .codex/rules/x.rules .codex/work.config.toml .copilot/hooks/x.json .claude/keybindings.json
    .ssh.bak/config .aws-old/ .aws_2024/config dotfiles/private_dot_ssh/config stow/dot-aws/config .histfile
    snap/firefox/common/.mozilla/x .var/app/com.google.Chrome/config/google-chrome/ backup/.config/gh/x
    .local/share/password-store/ .kaggle/kaggle.json .claude-work/projects/x/a.jsonl old/.codex/sessions/
"""
ALLOWED = "bin/ bin/x.sh .zshrc .config/git/ .claude/hooks/ .claude/statusline.sh .claude/commands/x.sh"
ALLOWED += " .sshrc .dockerfunc .config/ghostty/ .config/opencode-notes/ .claude-work/hooks/x.sh"


def test_what_is_refused(world):
    (a,) = world.devices("a")
    a.path("dotfiles/ssh").mkdir(parents=True)
    a.write(".config/gh/hosts.yml", "")
    a.skill("tool", root=".agents/skills")
    a.path(".ssh").symlink_to(a.path("dotfiles/ssh"))
    a.path("link-to-ssh").symlink_to(a.path(".ssh"))
    with inside(a) as (home, store):
        refusals = Refusals(home, store)

        def why(name):
            return refusals.why_not_whole(name[:-1]) if name.endswith("/") else refusals.why(name)

        assert [name for name in REFUSED.split() if not why(name)] == []
        assert [name for name in ALLOWED.split() if why(name)] == []


def test_an_empty_path_is_not_the_working_folder(world):
    (a,) = world.devices("a")
    a.setup()
    a.write("papers/tax.txt", "narwhal\n")
    a.run("add", "", cwd="papers", code=64)
    assert a.json("add")["added"] == []
    a.run("add", ".", cwd="papers")
    a.run("drop", "", cwd="papers", code=64)
    assert [each["path"] for each in a.json("add")["added"]] == ["~/papers"]


def test_edits_apart_merge_and_a_dropped_file_is_purged_by_its_path(world, pair):
    a, b = pair
    a.write("bin/rc", f"one\r\ntwo\r\ncd {a.home}", 0o600)
    a.run("add", "bin")
    b.run("add", "bin")
    assert b.path("bin/rc").stat().st_mode & 0o777 == 0o600
    a.replace("bin/rc", "one", "narwhal")
    b.replace("bin/rc", "two", "2")
    world.sync()
    assert a.read("bin/rc") == b.read("bin/rc") == f"narwhal\r\n2\r\ncd {a.home}" and not a.pending()
    a.run("drop", "bin")
    a.run("purge", "~/bin/rc", "--yes")
    assert b"narwhal" not in world.everything() and a.has("bin/rc")


def test_a_kept_checkout_stays_though_no_agent_has_opened_it(world, pair):
    a, _ = pair
    a.configure('[projects]\nkeep_local = ["git.example.invalid/employer/*"]')
    a.write("work/api/run.sh", "narwhal\n")
    a.write("work/notes.txt", "beluga\n")
    a.git("work/api", "init", "-q")
    a.git("work/api", "remote", "add", "origin", "git@git.example.invalid:employer/api.git")
    assert "stays on this device" in a.run("add", "work/api/run.sh", code=1)
    a.run("add", "work")
    assert b"beluga" in world.everything() and b"narwhal" not in world.everything()


def test_what_a_gitignore_listed_stays_when_another_device_removes_it(world, pair):
    a, b = pair
    a.write(".claude/tools/.gitignore", "out/\n*.log\n")
    a.write(".claude/tools/run.sh", SCRIPT)
    a.run("add", a.path(".claude/tools"))
    b.sync()
    a.write(".claude/tools/out/customers.csv", "only-here\n")
    a.write(".claude/tools/run.log", "a-log\n")
    a.write(".claude/tools/old.log", "a-log\n")
    b.remove(".claude/tools/.gitignore")
    b.sync()
    a.sync()
    a.remove(".claude/tools/out")
    a.remove(".claude/tools/old.log")
    b.write(".claude/tools/old.log", "shared\n")
    b.run("add", b.path(".claude/tools"))
    world.sync()
    a.write(".claude/tools/out/customers.csv", "only-here\n")
    a.append(".claude/tools/old.log", "by-both\n")
    a.write(".claude/tools/new.sh", SCRIPT)
    assert "listed that until a sync changed it" in a.sync() + a.told()
    assert b"only-here" not in world.everything() and b"a-log" not in world.everything()
    assert b"by-both" in world.everything()
    a.write(".claude/tools/.gitignore", "!run.log\n")
    a.sync()
    assert b"only-here" not in world.everything() and b"a-log" in world.everything()
