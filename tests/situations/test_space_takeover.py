"""What a claim takes out of the default space, and the git settings that bring a project under one."""

import pytest

from memsync.git.checkout import find_tree, remotes
from memsync.system.environment import Environment
from tests.automate.helpers import STATE, hook
from tests.automate.test_space_hooks import settle
from tests.situations.test_spaces import ACME, BILLING, CLAIM, PLAIN, save, second_remote

SHORTHAND = '[url "git@git.example.invalid:acme/"]\n\tinsteadOf = {}\n'


@pytest.mark.parametrize("kept", [False, True])
def test_pins_move_with_a_project_and_the_default_index_forgets_it(world, kept):
    (a,), work = world.devices("a"), second_remote(world)
    a.write(f"{a.project(BILLING, ACME)}/ledger.md", "Employer note\n")
    a.setup(*["--exclude-project", CLAIM[-1]] * kept)
    save(a, "Employer entry", cwd=BILLING)
    for name in ("facts", "ledger.md"):
        a.run("pin", name, cwd=BILLING)
    a.sync()
    assert a.json("search", "Employer")
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    a.sync()

    def pinned():
        return sorted(each["topic"] for each in a.json("list", cwd=BILLING) if each["pinned"])

    assert pinned() == ["facts", "ledger.md"]
    assert a.json("search", "Employer") == [] and len(a.json("search", "Employer", cwd=BILLING)) == 2
    assert b"employer" not in a.path(".cache/memsync/index.db").read_bytes().lower()
    a.run("pin", "ledger.md", "--off", cwd=BILLING)
    save(a, "Personal entry")  # the default space changes, so the move looks at it again
    a.sync()
    a.sync()
    assert pinned() == ["facts"]


@pytest.mark.parametrize(
    ("condition", "url", "expected"),
    [
        ("gitdir:~/code/", "corp:", ["git.example.invalid/acme/x"]),
        ("gitdir:./code/x/.git", "corp:", ["git.example.invalid/acme/x"]),
        ("gitdir:code/", "corp:", ["git.example.invalid/acme/x"]),
        ("gitdir/i:~/CODE/", "corp:", ["git.example.invalid/acme/x"]),
        ("gitdir:~/other/", "corp:", ["corp/x"]),
        ("gitdir:~/code/", "https://go.invalid/", ["go.invalid/x", "git.example.invalid/acme/x"]),
    ],
)
def test_a_remote_is_rewritten_where_git_rewrites_it(world, condition, url, expected):
    (a,) = world.devices("a")
    a.project("code/x", f"{url}x")
    a.write(".gitconfig", f'[includeIf "{condition}"]\n\tpath = job\n')
    a.write("job", SHORTHAND.format(url))
    assert ("acme" in a.git("code/x", "remote", "get-url", "origin")) == ("acme" in expected[-1])
    assert remotes(find_tree(str(a.path("code/x"))), Environment(a.environment, str(a.home))) == expected


def test_an_included_config_brings_a_known_folder_under_a_claim(world):
    (a,), work = world.devices("a"), second_remote(world)
    a.write(".gitconfig", "[include]\n\tpath = job\n")
    memory = a.project(BILLING, "corp:billing")
    a.setup()
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    for _ in range(2):
        hook(a, "session-end", cwd=BILLING)
        settle(a)
    a.write("job", SHORTHAND.format("corp:"))
    a.write(f"{memory}/ledger.md", "Employer note\n")
    hook(a, "session-end", cwd=BILLING)
    settle(a)
    assert b"Employer" in work.everything() and b"Employer" not in world.everything()
    assert a.read(f"{STATE}/spaces/work/hooks.log").count("session-end") == 1


def test_a_project_that_waits_is_not_up_to_date(world):
    (a,) = world.devices("a")
    a.setup()
    del a.environment["MEMSYNC_NEW_PROJECTS"]
    a.write(f"{a.project(BILLING, ACME)}/ledger.md", "Employer note\n")
    for command in ("pull", "status"):
        assert a.run(command).count("Not published yet: git.example.invalid/acme/billing.") == 1
    a.sync()
    assert a.run("status").endswith("Up to date.\n")


def test_a_claim_that_is_empty_or_mistyped_does_not_pass_in_silence(world):
    (a,), work = world.devices("a"), second_remote(world)
    a.write(f"{a.project()}/hobby.md", "Personal hobby\n")
    a.project(BILLING, ACME)
    a.setup()
    claim = "setup", work.remote, *PLAIN, *CLAIM[:-1]
    assert "is empty" in a.run("setup", work.remote, *PLAIN, "--space", "", code=64)
    assert "needs a name" in a.run("save", "--space", "", "A fact", code=64)
    assert "is empty" in a.run(*claim, "", code=64)
    assert "once for each" in a.run(*claim, f"{CLAIM[-1]},other/*", code=64)
    assert "`acne/*` matches no project" in a.run(*claim, "acne/*")
    assert "matches no project" not in a.run(*claim, CLAIM[-1])
    assert b"Personal" not in work.everything()


def test_a_second_accounts_folder_that_moved_is_not_taken_for_the_first_ones(world):
    (a,), client = world.devices("a"), second_remote(world, "client")
    a.setup()
    a.write("old/CLAUDE.md", "Client rules\n")
    a.run("setup", client.remote, "--space", "client", *PLAIN, env={"CLAUDE_CONFIG_DIR": str(a.path("old"))})
    shell = {"CLAUDE_CONFIG_DIR": str(a.path("old").rename(a.path("new")))}
    assert "memsync setup --moved" in a.sync(env=shell)
    assert "--space default or --space client" in a.run("setup", "--moved", *PLAIN, env=shell, code=64)
    a.append("new/CLAUDE.md", "Client news\n")
    a.run("setup", "--moved", "--space", "client", *PLAIN, env=shell)
    a.sync(env=shell)
    shell = {"CLAUDE_CONFIG_DIR": str(a.path("first"))}
    a.write("first/CLAUDE.md", "Personal rules\n")
    a.run("setup", "--moved", "--space", "default", *PLAIN, env=shell)
    assert b"Personal rules" in world.everything()
    assert b"Client news" in client.everything() and b"Client" not in world.everything()


def test_replaced_text_of_a_moved_project_stays_on_the_claiming_device(world):
    (a,), work = world.devices("a"), second_remote(world)
    note = f"{a.project(BILLING, ACME)}/ledger.md"
    a.write(note, "Earlier text\n")
    a.setup()
    a.write(note, "Later text\n")
    a.sync()
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    a.run("purge", "--moved", "--yes")
    assert b"Later text" in work.everything() and b"Earlier" not in work.everything() + world.everything()
    first = a.json("log", "ledger.md", cwd=BILLING)[-1]["version"]
    a.run("restore", "ledger.md", "--version", first, "--yes", cwd=BILLING)
    assert a.read(note) == "Earlier text\n"


def test_an_entry_moves_although_the_space_has_purged_its_topics_name(world):
    (a,), work = world.devices("a"), second_remote(world)
    a.project(BILLING, ACME)
    a.project("code/shop", "git@git.example.invalid:corp/shop.git")
    a.setup()
    a.run("save", "--topic", "opensesame99", "Employer entry", cwd="code/shop")
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    a.run("purge", "--secret", "--yes", stdin="opensesame99\n", cwd=BILLING)
    a.run("setup", work.remote, *CLAIM, "--projects", "git.example.invalid/corp/*", *PLAIN)
    a.sync()
    (moved,) = a.home.rglob("spaces/work/memory/projects/*/topics/*.md")
    assert "Employer entry" in moved.read_text() and b"opensesame99" not in work.everything()


@pytest.mark.parametrize("has_space", [False, True])
def test_a_purged_secret_does_not_leave_with_a_project_that_is_claimed_later(world, has_space):
    (a,), work = world.devices("a"), second_remote(world)
    note = f"{a.project(BILLING, ACME)}/door.md"
    a.write(note, "Say opensesame99 at the door\n")
    a.setup()
    if has_space:
        a.run("setup", work.remote, *CLAIM[:-1], "git.example.invalid/corp/*", *PLAIN)
    a.run("save", "--topic", "opensesame99", "Employer entry", cwd=BILLING)
    a.sync()
    a.run("purge", "--secret", "--yes", stdin="opensesame99\n")
    a.run("setup", work.remote, *CLAIM, *PLAIN)
    a.append(note, "Or else opensesame99 twice\n")
    a.sync()
    assert b"Or else" in work.everything() and b"opensesame99" not in work.everything() + world.everything()
    assert a.read(note).count("opensesame99") == 2
