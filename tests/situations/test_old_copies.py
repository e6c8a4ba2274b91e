"""What a backup, a switcher or git puts back does not spread, and what a person does needs no approval."""

import json
import os
import shutil
import subprocess

import pytest

from tests.world import fake_token

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs tar, cp and links")

RULES, CODEX = ".claude/CLAUDE.md", ".codex/config.toml"
TEXT = "# Rules\n\n- one\n- two\n- three\n- four\n"
NEW = "\n## From b\n\n- new\n"
COPY = "mkdir old && cp -a .claude .claude.json old"
RESTORES = {
    "tar": ("tar -cf old.tar .claude .claude.json", "tar -xf old.tar"),
    "tar in its place": ("tar -cf old.tar .claude .claude.json", "rm -r .claude && tar -xf old.tar"),
    "cp -a": (COPY, "cp -a old/.claude old/.claude.json ."),
    "rsync": (COPY, "rsync -aI old/.claude old/.claude.json ."),
    # rsync gives a folder its old time back only if that is in another second.
    "rsync --delete": (f"{COPY} && sleep 1", "rsync -aI --delete old/.claude old/.claude.json ."),
    "tar, with what it lacks removed": (
        "tar -cf old.tar .claude .claude.json",
        "find .claude -type f -delete && rm -r .claude/skills/* && tar -xf old.tar",
    ),
}


def shell(device, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    subprocess.run(command, shell=True, check=True, cwd=device.home, env=device.environment)


def server(name, token=None):
    return {"command": name, **({"env": {"GITHUB_TOKEN": token}} if token else {})}


def holdings(device):
    files = device.path(".claude").rglob("*")
    return {str(path): path.read_bytes() for path in files if path.is_file()}, device.servers()


def pair(world, providers="claude-code"):
    a, b = world.devices("ab")
    a.write(RULES, TEXT)
    a.set_servers(own=server("own"), other=server("other"))
    a.setup(providers=providers)
    b.setup()
    return a, b


def a_month_later(world, back_up):
    a, b = world.devices("ab")
    notes, _ = a.project(), b.project()
    a.write(RULES, TEXT)
    for name in ("kept", "dropped", "changed"):
        a.write(f"{a.skill(name)}/run.sh", "echo 1\n")
        a.write(f"{notes}/{name}.md", f"The {name} note.\n")
    a.set_servers(kept=server("kept", fake_token()), dropped=server("dropped"), changed=server("changed"))
    a.setup()
    b.setup()
    shell(a, back_up)
    b.append(RULES, NEW)
    b.skill("added")
    b.write(".claude/skills/changed/run.sh", "echo 2\n")
    b.write(".claude/skills/changed/more.md", "More.\n")
    b.remove(".claude/skills/dropped")
    b.write(f"{b.memory()}/added.md", "Added.\n")
    b.append(f"{b.memory()}/changed.md", "More.\n")
    b.remove(f"{b.memory()}/dropped.md")
    b.set_servers(added=server("added"), dropped=None, changed=server("changed-2"))
    a.set_servers(kept=server("kept", fake_token()))
    for device in (b, a, b):
        device.sync()
    return a, b


@pytest.mark.parametrize("how", RESTORES)
def test_a_restored_backup_catches_up(world, how):
    a, b = a_month_later(world, RESTORES[how][0])
    before = holdings(a), b.files(), world.commits()
    shell(a, RESTORES[how][1])
    assert holdings(a) != before[0]
    a.sync()
    b.sync()
    assert (holdings(a), b.files(), world.commits()) == before
    assert a.pending() == []
    assert TEXT in [a.read(each["copy"]) for each in a.json("restore", "--list")]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_a_restore_without_its_times_is_one_question(world, answer):
    a, b = a_month_later(world, COPY)
    before = holdings(a), holdings(b)
    shell(a, "rm -r .claude/skills/added && cp -r old/.claude old/.claude.json .")
    a.sync()
    a.append(RULES, "- typed meanwhile\n")
    a.sync()
    a.replace(RULES, "- typed meanwhile\n", "")
    b.sync()
    assert holdings(b) == before[1]
    (question,) = a.pending()
    a.run(answer, question["id"])
    b.sync()
    assert a.pending() == []
    if answer == "reject":
        assert (holdings(a), holdings(b)) == before
    else:
        assert b.read(RULES) == TEXT
        assert set(b.servers()) == set(os.listdir(b.path(".claude/skills"))) == {"kept", "dropped", "changed"}


def test_an_old_copy_gives_its_unsynced_line_and_takes_none(world):
    a, b = pair(world)
    a.write("copy.md", TEXT + "- never synced\n")
    b.append(RULES, NEW)
    b.sync()
    a.sync()
    shell(a, f"cp -p copy.md {RULES}")
    world.sync()
    assert a.read(RULES) == b.read(RULES)
    assert {"- new", "- never synced"} <= set(b.read(RULES).splitlines())


def test_an_edit_with_an_old_time_is_merged_and_not_blended(world):
    a, b = pair(world)
    a.write("copy.md", edited := TEXT.replace("- one\n", "").replace("three", "drei"))
    b.append(RULES, NEW)
    b.sync()
    a.sync()
    shell(a, f"cp -p copy.md {RULES}")
    world.sync()
    assert a.read(RULES) == b.read(RULES) == edited + NEW


@pytest.mark.parametrize("how", ["tar", "tar in its place"])
def test_a_merge_that_nobody_edited_is_a_known_version(world, how):
    a, b, c = world.devices("abc")
    skill = f"{a.skill('x', TEXT)}/SKILL.md"
    a.set_servers(own=server("own"))
    for device in (a, b, c):
        device.setup()
    world.sync()
    a.replace(skill, "- one\n- two\n", "- two\n- one\n")
    b.append(skill, NEW)
    c.replace(skill, "- three\n", "- three\n- from c\n")
    b.sync()
    a.sync()
    shell(a, RESTORES[how][0])
    c.sync()
    a.sync()
    before = a.read(skill), world.commits()
    shell(a, RESTORES[how][1])
    assert "from c" not in a.read(skill)
    a.sync()
    assert (a.read(skill), world.commits()) == before and a.pending() == []


def test_each_generation_of_a_nix_store_is_an_edit(world):
    a, b = world.devices("ab")
    a.path(".claude").mkdir()
    for number, text in enumerate([TEXT, TEXT.replace("one", "uno"), "# Rules\n\n- two\n", TEXT]):
        a.write(f"store/{number}/CLAUDE.md", text)
        a.skill("deploy", text, root=f"store/{number}/skills")
        shell(a, f"find store -exec touch -t 197001020000 {{}} + && ln -sfn ~/store/{number}/* .claude/")
        for device in (a, b):
            device.sync() if number else device.setup()
        assert b.read(RULES) == text and b.read(".claude/skills/deploy/SKILL.md").endswith(text)
        assert a.pending() == []


def test_a_release_with_an_old_time_may_only_drop_lines(world):
    a, b = pair(world)
    a.skill("deploy", "- one\n- two\n")
    world.sync()
    a.skill("deploy", "- one\n")
    shell(a, "touch -t 202001010000 .claude/skills/deploy/SKILL.md")
    world.sync()
    assert b.read(".claude/skills/deploy/SKILL.md").endswith("- one\n")


def test_a_backup_from_before_setup_is_held(world):
    a, b = world.devices("ab")

    def fill(version):
        skill = a.skill("deploy", f"{version}\n")
        a.write(f"{skill}/run.sh", f"echo {version}\n")
        a.write(".claude/rules/style.md", f"- {version}\n")
        a.set_servers(own=server(version))

    fill("draft")
    shell(a, "find .claude .claude.json -exec touch -t 202001010000 {} + && tar -cf old.tar .claude*")
    fill("final")
    a.setup()
    b.setup()
    b.append(".claude/skills/deploy/SKILL.md", "From b.\n")
    world.sync()
    before = holdings(a), holdings(b)
    shell(a, "tar -xf old.tar")
    world.sync()
    assert holdings(b) == before[1] and len(a.pending()) == 1
    a.run("reject", "--all")
    b.sync()
    assert (holdings(a), holdings(b)) == before


def test_an_old_copy_that_is_edited_at_once_is_told_and_a_rewording_is_not(world):
    a, b = pair(world)
    b.append(RULES, "- use the pnpm\n")
    world.sync()
    a.replace(RULES, "the pnpm", "pnpm")
    a.sync()
    assert "undid" not in b.sync()
    b.append(RULES, NEW)
    world.sync()
    a.write(RULES, TEXT + "- use pnpm\n- mine\n")
    assert "approve" not in a.sync()
    (note,) = b.json("sync")["notes"]
    assert "a undid" in note["text"] and "## From b" in note["text"]


@pytest.mark.parametrize("edited", [RULES, ".claude.json"])
def test_a_restored_file_that_is_edited_before_a_sync_is_held(world, edited):
    a, b = world.devices("ab")
    a.write(RULES, TEXT)
    a.write(".claude/rules/same.md", "Never changed.\n")
    a.set_servers(own=server("own"))
    shell(a, "cp -r .claude .claude.json .. && find ../.claude* -exec touch -t 202001010000 {} +")
    a.setup()
    b.setup()
    b.append(RULES, NEW) if edited == RULES else b.set_servers(new=server("new"))
    world.sync()
    before = holdings(b)
    shell(a, "cp -a ../.claude ../.claude.json .")
    a.append(edited, "- mine\n" if edited == RULES else "\n")
    world.sync()
    assert holdings(b) == before and len(a.pending()) == 1
    a.run("reject", "--all")
    b.sync()
    assert a.servers() == b.servers() == before[1] and a.read(RULES) == b.read(RULES)
    assert edited != RULES or {"- new", "- mine"} <= set(b.read(RULES).splitlines())


def test_an_old_copy_that_was_meant_is_restored(world):
    a, b = pair(world)
    shell(a, f"cp -p {RULES} copy.md")
    a.append(RULES, "- a mistake\n")
    a.sync()
    shell(a, f"mv copy.md {RULES}")
    assert "An old copy was put back" in a.sync()
    a.run("restore", a.path(RULES))
    b.sync()
    assert a.read(RULES) == b.read(RULES) == TEXT


def test_an_old_key_in_a_folder_that_is_made_anew_is_replaced(world):
    a, _ = pair(world, "claude-code,codex")
    old, new = fake_token(), fake_token()
    a.set_servers(own=server("own", old))
    a.sync()
    shell(a, "tar -cf old.tar .codex")
    a.set_servers(own=server("own", new))
    a.sync()
    shell(a, "rm -r .codex && tar -xf old.tar")
    a.sync()
    assert a.servers()["own"] == a.servers("codex")["own"] == server("own", new)


def test_a_skill_from_the_bin_or_from_an_archive_is_meant(world):
    a, b = pair(world)
    a.skill("other")
    a.write(f"{a.skill('deploy')}/old.sh", "echo 1\n")
    a.skill("deploy", "Version two.\n", root="download")
    a.sync()
    shell(a, "mv .claude/skills/deploy bin")
    world.sync()
    shell(a, "mv bin .claude/skills/deploy")
    world.sync()
    assert b.has(".claude/skills/deploy/old.sh")
    shell(a, "rm -r .claude/skills/deploy && cp -a download/deploy .claude/skills")
    world.sync()
    assert os.listdir(b.path(".claude/skills/deploy")) == ["SKILL.md"]
    assert "Version two" in b.read(".claude/skills/deploy/SKILL.md")


@pytest.mark.parametrize("configs", [[CODEX], [CODEX, ".claude.json"]])
def test_a_switcher_that_undoes_several_arrivals_is_held(world, configs):
    a, b = pair(world, "claude-code,codex")
    stored = {name: a.read(name) for name in configs}
    b.set_servers(one=server("one", fake_token()), two=server("two"))
    world.sync()
    before = b.files()
    for name, text in stored.items():
        a.write(name, text)
    assert "memsync approve" in a.sync()
    world.sync()
    assert b.files() == before
    a.run("reject", "--all")
    assert set(a.servers()) == set(a.servers("codex")) == {"own", "other", "one", "two"}


def test_deleting_what_has_arrived_needs_no_approval(world):
    a, b = pair(world)
    b.set_servers(**{name: server(name) for name in "pqrs"})
    world.sync()
    a.set_servers(r=None, s=None)
    assert "approve" not in a.sync()
    b.append(RULES, NEW)
    b.set_servers(new=server("new"))
    world.sync()
    a.write(RULES, TEXT)
    a.set_servers(new=None)
    assert "approve" not in a.sync()
    assert "server new" in b.sync().partition("a undid")[2]
    assert (b.read(RULES), set(b.servers())) == (TEXT, {"own", "other", "p", "q"})


def test_an_undo_spreads_and_its_author_is_told_once(world):
    a, b = pair(world)
    b.append(RULES, NEW)
    b.sync()
    a.sync()
    a.write(RULES, TEXT)
    a.sync()
    (note,) = b.json("sync")["notes"]
    assert "a undid" in note["text"] and "## From b" in note["text"]
    assert b.read(RULES) == TEXT
    assert b.sync() == "Up to date.\n"
    b.run(*note["command"].split()[1:])
    assert "undid" not in a.sync()
    assert a.read(RULES) == TEXT + NEW


class Dotfiles:
    """A's rules are tracked, and `there` is a clone on some other machine."""

    def __init__(self, world, layout):
        self.a, self.b = a, b = world.devices("ab")
        self.root = "dotfiles" if "link" in layout else ""
        self.where = [f"--git-dir={a.path('.cfg')}", f"--work-tree={a.home}"] if layout == "bare" else []
        a.write(os.path.join(self.root, RULES), TEXT)
        if layout == "file link":
            a.path(".claude").mkdir()
        if linked := {"file link": RULES, "folder link": ".claude"}.get(layout):
            a.path(linked).symlink_to(a.path(f"dotfiles/{linked}"))
        self.git("init", "-q", "-b", "main")
        self.git("add", RULES)
        self.git("commit", "-m", "Rules")
        b.git("", "clone", "-q", self.git("rev-parse", "--absolute-git-dir").strip(), "there")
        a.setup()
        b.setup()

    def git(self, *arguments):
        return self.a.git(self.root, *self.where, *arguments)

    def pull(self, old, new, *options):
        self.b.replace(f"there/{RULES}", old, new)
        self.b.commit("there")
        self.git("pull", *(options or ["--no-rebase"]), self.b.path("there"), "main")

    def arrive(self):
        self.b.append(RULES, NEW)
        self.b.sync()
        self.a.sync()


every_layout = pytest.mark.parametrize("layout", ["file link", "folder link", "home", "bare"])


@every_layout
def test_a_clean_pull_and_an_edit_by_hand_spread(world, layout):
    dotfiles = Dotfiles(world, layout)
    a, b = dotfiles.a, dotfiles.b
    dotfiles.pull("- one\n", "- uno\n")
    a.sync()
    dotfiles.arrive()
    a.replace(RULES, NEW, "")
    dotfiles.git("status", "--untracked-files=no")  # as a shell's prompt does
    assert "approve" not in a.sync()
    b.sync()
    dotfiles.arrive()
    a.replace(RULES, "- new", "- newer")
    dotfiles.git("commit", "-am", "By hand")
    assert "approve" not in a.sync()
    b.sync()
    b.append(RULES, "- last\n")
    world.sync()
    dotfiles.git("commit", "-am", "It has arrived")
    dotfiles.git("revert", "--no-edit", "HEAD")
    assert "approve" not in a.sync()
    b.sync()
    assert b.read(RULES) == TEXT.replace("one", "uno") + NEW.replace("new", "newer")


@pytest.mark.parametrize(
    ("layout", "how"),
    [("file link", "merge"), ("folder link", "rebase"), ("home", "rebase"), ("bare", "merge")],
)
def test_a_conflict_waits_until_it_is_settled(world, layout, how):
    dotfiles = Dotfiles(world, layout)
    a, b = dotfiles.a, dotfiles.b
    a.replace(RULES, "- one", "- mine")
    dotfiles.git("commit", "-am", "Mine")
    a.sync()
    with pytest.raises(AssertionError):
        dotfiles.pull("- one", "- theirs", "--rebase" if how == "rebase" else "--no-rebase")
    conflicted = a.read(RULES)
    assert "<<<<<<<" in conflicted and "waits" in a.sync()
    b.sync()
    dotfiles.arrive()
    assert a.read(RULES) == conflicted
    a.write(RULES, TEXT.replace("one", "half-way"))
    assert "waits" in a.sync()
    dotfiles.git("add", RULES)
    dotfiles.git(how, "--abort")
    world.sync()
    assert a.read(RULES) == b.read(RULES) == TEXT.replace("one", "mine") + NEW
    assert b"<<<<<<<" not in world.everything() and b"half-way" not in world.everything()


@pytest.mark.parametrize(
    ("layout", "command"),
    [
        ("file link", f"checkout -- {RULES}"),
        ("folder link", "stash"),
        ("home", "reset --hard"),
        ("bare", "reset --hard"),
    ],
)
def test_git_taking_back_an_arrival_is_held(world, layout, command):
    dotfiles = Dotfiles(world, layout)
    a, b = dotfiles.a, dotfiles.b
    dotfiles.arrive()
    dotfiles.git(*command.split())
    assert "git has taken back" in a.sync()
    world.sync()
    assert (a.read(RULES), b.read(RULES)) == (TEXT, TEXT + NEW)
    a.run("reject", "--all")
    assert a.read(RULES) == TEXT + NEW


@pytest.mark.parametrize("end", ["pop", "reject"])
def test_a_stash_and_a_pull_lose_neither_side(world, end):
    dotfiles = Dotfiles(world, "file link")
    a, b = dotfiles.a, dotfiles.b
    dotfiles.arrive()
    dotfiles.git("stash")
    dotfiles.pull("- one\n", "- one\n- half\n")
    assert "git has taken back" in a.sync()
    dotfiles.git("stash", "pop") if end == "pop" else a.run("reject", "--all")
    world.sync()
    assert a.read(RULES) == b.read(RULES) == TEXT.replace("- one", "- one\n- half") + NEW
    assert a.pending() == []


def test_another_branch_takes_no_skill_and_no_server_from_the_others(world):
    dotfiles = Dotfiles(world, "home")
    a, b = dotfiles.a, dotfiles.b
    a.skill("own")
    a.set_servers(own=server("own"))
    dotfiles.git("add", ".claude", ".claude.json")
    dotfiles.git("commit", "-m", "Mine")
    dotfiles.git("checkout", "-b", "next")
    world.sync()
    b.skill("new")
    b.set_servers(new=server("new"))
    world.sync()
    dotfiles.git("add", ".claude", ".claude.json")
    dotfiles.git("commit", "-m", "What has arrived")
    before = b.files()
    dotfiles.git("checkout", "main")
    world.sync()
    assert b.files() == before
    assert not a.has(".claude/skills/new") and len(a.pending()) == 2


def test_a_stash_that_is_edited_before_a_sync_is_held_and_reject_keeps_both(world):
    dotfiles = Dotfiles(world, "file link")
    a, b = dotfiles.a, dotfiles.b
    dotfiles.arrive()
    dotfiles.git("stash")
    a.write(RULES, edited := TEXT.replace("- one\n", "").replace("three", "drei"))
    assert "git has taken back" in a.sync()
    a.run("reject", "--all")
    b.sync()
    assert a.read(RULES) == b.read(RULES) == edited + NEW


def test_reject_after_a_stash_and_a_pull_does_not_blend(world):
    dotfiles = Dotfiles(world, "file link")
    dotfiles.arrive()
    dotfiles.git("stash")
    dotfiles.pull("# Rules", "# Habits")
    dotfiles.a.sync()
    dotfiles.a.run("reject", "--all")
    dotfiles.b.sync()
    assert dotfiles.b.read(RULES) == TEXT.replace("Rules", "Habits") + NEW


def test_a_stash_back_to_a_merge_is_no_edit_and_undoes_no_later_delete(world):
    dotfiles = Dotfiles(world, "file link")
    a, b = dotfiles.a, dotfiles.b
    a.replace(RULES, "- one\n- two\n", "- two\n- one\n")
    b.append(RULES, "- five\n")
    for device in (a, b, a):
        device.sync()
    merged = a.read(RULES)
    dotfiles.git("commit", "-am", "Merged")
    dotfiles.arrive()
    dotfiles.git("stash")
    a.sync()
    a.run("reject", "--all")
    b.write(RULES, merged)
    world.sync()
    assert a.read(RULES) == b.read(RULES) == merged


def test_reject_keeps_lines_that_git_never_had(world):
    a, b = world.devices("ab")
    b.write(RULES, TEXT + "- only on b\n")
    a.write(RULES, TEXT + "- only on a\n")
    a.git(".claude", "init", "-q")
    a.commit(".claude")
    b.setup()
    a.setup()
    b.append(RULES, NEW)
    world.sync()
    before = b.read(RULES)
    a.git(".claude", "stash")
    a.sync()
    a.run("reject", "--all")
    b.sync()
    assert a.read(RULES) == b.read(RULES) == before


def test_an_unchanged_tracked_file_is_not_written_during_a_rebase(world):
    dotfiles = Dotfiles(world, "file link")
    a, b = dotfiles.a, dotfiles.b
    for device, root in ((a, "dotfiles"), (b, "there")):
        device.write(f"{root}/zshrc", device.name)
        device.commit(root)
    with pytest.raises(AssertionError):
        dotfiles.git("pull", "--rebase", b.path("there"), "main")
    dotfiles.arrive()
    assert "waits" in a.sync() and a.read(RULES) == TEXT
    a.write("dotfiles/zshrc", "both")
    dotfiles.git("add", "zshrc")
    dotfiles.git("-c", "core.editor=true", "rebase", "--continue")
    a.sync()
    assert a.read(RULES) == TEXT + NEW


def test_git_clean_is_held_and_one_delete_is_told(world):
    a, b = world.devices("ab")
    a.skill("own")
    a.write(".claude/rules/own.md", "Own.\n")
    a.git(".claude", "init", "-q")
    a.commit(".claude")
    a.setup()
    b.setup()
    b.write(f"{b.skill('new')}/run.sh", "echo 1\n")
    b.write(".claude/rules/new.md", "New.\n")
    world.sync()
    before = holdings(b)
    a.git(".claude", "clean", "-fd")
    world.sync()
    assert holdings(b) == before and len(a.pending()) == 2
    a.run("reject", "--all")
    a.remove(".claude/skills/new")
    os.utime(a.path(".claude/rules/own.md"))  # so that the next command writes git's index
    a.git(".claude", "status")
    assert "approve" not in a.sync()
    (note,) = b.json("sync")["notes"]
    assert not b.has(".claude/skills/new")
    b.run(*note["command"].split()[1:])
    assert holdings(b) == before
    shell(a, "mv .claude/rules/new.md .claude/rules/renamed.md")
    a.sync()
    assert "undid" not in b.sync()


def test_a_pull_that_a_sync_was_ahead_of_has_a_way_out(world):
    dotfiles = Dotfiles(world, "file link")
    a, b = dotfiles.a, dotfiles.b
    dotfiles.arrive()
    with pytest.raises(AssertionError):
        dotfiles.pull("- four\n", "- four\n" + NEW)
    dotfiles.git("add", "-A")
    dotfiles.git("commit", "-m", "Sync")
    dotfiles.git("pull", "--rebase", b.path("there"), "main")
    assert dotfiles.git("rev-parse", "HEAD") == b.git("there", "rev-parse", "HEAD")
    assert (a.sync(), a.read(RULES)) == ("Up to date.\n", TEXT + NEW)


def test_what_is_pushed_comes_to_another_clone_by_git(world):
    a, b, c = world.devices("abc")
    a.write(RULES, TEXT)
    for name in ("gone", "kept"):
        a.write(f".claude/rules/{name}.md", f"The {name} rule.\n")
    a.git(".claude", "init", "-q", "-b", "main")
    a.commit(".claude")
    a.git("", "clone", "-q", "--bare", ".claude", origin := world.root / "dotfiles.git")
    a.remove(".claude")
    for device in (a, b):
        device.git("", "clone", "-q", origin, ".claude")
    for device in (a, b, c):
        device.setup()
    a.append(RULES, NEW)
    a.remove(".claude/rules/gone.md")
    a.skill("new")
    a.commit(".claude")
    a.git(".claude", "push")
    a.sync()
    assert "git pull" in b.sync() and not b.git(".claude", "status", "--porcelain")
    c.sync()
    assert c.read(RULES) == TEXT + NEW and c.has(".claude/skills/new") and not c.has(".claude/rules/gone.md")
    b.git(".claude", "pull", "--rebase")
    assert b.json("sync")["published"] == 0 and b.sync() == "Up to date.\n"
    # Of two commits only the first has synced. Each device records the second, unaware of the other.
    for text in ("- a draft\n", "- final words\n"):
        a.sync()
        a.write(RULES, TEXT + text)
        a.write(".claude/rules/new.md", text)
        a.commit(".claude")
        a.git(".claude", "push")
    b.git(".claude", "pull")
    a.run("pull")
    for device in (b, a, b):
        device.sync()
        assert not device.git(".claude", "status", "--porcelain") and not device.pending()
    assert "choice" not in a.run("log")
    a.append(RULES, "- committed, and not pushed\n")
    a.commit(".claude")
    a.sync()
    b.sync()
    assert b.read(RULES) == a.read(RULES)


def test_a_script_that_gains_a_conflict_waits(world):
    a, b = pair(world)
    a.write(script := f"{a.skill('deploy')}/run.sh", "echo 1\n")
    world.sync()
    for name in (script, f"{script}.new"):
        a.write(name, "<<<<<<< HEAD\necho 2\n=======\necho 3\n>>>>>>> main\n")
    assert "waits" in a.sync()
    b.sync()
    assert b.read(".claude/skills/deploy/run.sh") == "echo 1\n" and b"<<<<<<<" not in world.everything()


def test_markers_travel_only_as_an_example(world):
    a, b = pair(world)
    markers = "<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> main\n"
    a.skill("merging", f"```\n{markers}```\n")
    a.write(".claude/rules/new.md", markers)
    world.sync()
    assert b.has(".claude/skills/merging") and not b.has(".claude/rules/new.md")


@pytest.mark.parametrize("named", [False, True])
def test_an_agent_that_was_only_found_stays_uninstalled(world, named):
    a, b = world.devices("ab")
    a.write(RULES, TEXT)
    a.write(".claude.json", json.dumps({"mcpServers": {"own": server("own")}}))
    a.write(CODEX, "")
    a.setup(providers="codex" if named else "")
    b.setup()
    shell(a, "rm -r .codex .claude")
    b.append(RULES, NEW)
    b.sync()
    a.sync()
    assert a.has(".codex") == named
    assert a.read(RULES) == TEXT + NEW
    a.path(".codex").mkdir(exist_ok=True)
    a.sync()
    assert a.read(".codex/AGENTS.md") == TEXT + NEW and list(a.servers("codex")) == ["own"]


def test_a_restored_state_does_not_bring_back_what_arrived_after_it_and_was_deleted(world):
    a, b = pair(world)
    notes, _ = a.project(), b.project()
    a.write(f"{notes}/kept.md", "Kept.\n")
    world.sync()
    shell(a, "cp -a .local/state/memsync old")
    b.write(f"{b.memory()}/brief.md", "Brief.\n")
    b.sync()
    a.append(RULES, NEW)
    a.sync()
    assert a.has(f"{notes}/brief.md")
    b.remove(f"{b.memory()}/brief.md")
    b.sync()
    shell(a, "rm -r .local/state/memsync && mv old .local/state/memsync")
    world.sync()
    assert not a.has(f"{notes}/brief.md") and not b.has(f"{b.memory()}/brief.md")
