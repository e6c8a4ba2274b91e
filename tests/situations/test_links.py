"""Links, category folders, clones, and what cloud drives and editors leave behind."""

import os
import shutil

import pytest

from memsync.places.folders import artefacts
from tests.world import THREE_AGENTS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
TWO = "claude-code,codex"
CLAUDE, SHARED = ".claude/skills", ".agents/skills"


def link(device, name, target):
    device.path(name).parent.mkdir(parents=True, exist_ok=True)
    device.path(name).symlink_to(device.path(target))


def loaded(device, agent):
    """The folder names of the skills that an agent finds."""
    roots, pattern = {
        "claude": ([CLAUDE], "*/SKILL.md"),
        "gemini": ([SHARED, ".gemini/skills"], "*/SKILL.md"),
        "codex": ([SHARED, ".codex/skills"], ""),
    }[agent]
    if pattern:
        return sorted(path.parent.name for root in roots for path in device.path(root).glob(pattern))
    walks = (each for root in roots for each in os.walk(device.path(root), followlinks=True))
    return sorted(os.path.basename(folder) for folder, _, files in walks if "SKILL.md" in files)


def settled(world):
    world.sync()
    commits = world.commits()
    for device in world.members:
        device.remove(".cache/memsync/snapshot")
        assert device.pending() == [] and device.json("sync")["changes"] == []
    assert world.commits() == commits


def started(world, a, *others, providers=TWO):
    for device in (a, *others):
        device.setup(providers=providers)
    world.sync()


@pytest.mark.parametrize(("real", "linked"), [(SHARED, CLAUDE), (CLAUDE, SHARED)])
def test_removing_a_link_switches_the_skill_off_there(world, real, linked):
    a, b = world.devices("ab")
    for name in "xy":
        a.write(f"{a.skill(name, root=real)}/more.md", "More.\n")
        link(a, f"{linked}/{name}", f"{real}/{name}")
    started(world, a, b)
    a.remove(f"{linked}/x")
    assert "is off" in a.sync()
    b.append(f"{CLAUDE}/x/SKILL.md", "Edited.\n")
    b.write(f"{CLAUDE}/x/new.md", "New.\n")
    settled(world)
    assert not a.has(f"{linked}/x") and not a.has(".codex/skills")
    assert "Edited." in a.read(f"{real}/x/SKILL.md") and a.has(f"{real}/x/new.md")
    assert loaded(b, "claude") == loaded(b, "codex") == ["x", "y"]

    link(a, f"{linked}/x", f"{real}/x")
    settled(world)
    a.remove(f"{linked}/x")
    a.remove(f"{real}/x")
    world.sync()
    assert loaded(b, "claude") == loaded(b, "codex") == ["y"]


@pytest.mark.parametrize("folder", ["rules", "commands", "agents"])
def test_removing_links_to_files_deletes_nothing(world, folder):
    a, b = world.devices("ab")
    for name in ("one.md", "team/two.md", "team/three.md"):
        a.write(f"dotfiles/{name}", f"Text of {name}.\n")
    for name in ("one.md", "team"):
        link(a, f".claude/{folder}/{name}", f"dotfiles/{name}")
    started(world, a, b)
    for name in ("one.md", "team"):
        a.remove(f".claude/{folder}/{name}")
    settled(world)
    assert os.listdir(a.path(f".claude/{folder}")) == []
    assert len(list(b.path(f".claude/{folder}").rglob("*.md"))) == 3

    b.remove(f".claude/{folder}/one.md")
    world.sync()
    b.write(f".claude/{folder}/one.md", "Another.\n")
    world.sync()
    assert a.read(f".claude/{folder}/one.md") == "Another.\n"


def stowed(a):
    """What there is to link from `~/.claude`."""
    a.write("dotfiles/CLAUDE.md", "- one\n\n@style.md\n")
    a.write("dotfiles/style.md", "Be brief.\n")
    a.write("dotfiles/rules/git.md", "Rebase.\n")
    a.skill("x", root="dotfiles/skills")
    return ["CLAUDE.md", "style.md", "rules", "skills"]


@pytest.mark.parametrize("folded", [False, True])
def test_a_place_whose_link_is_removed_is_off_until_it_is_linked_again(world, folded):
    a, b = world.devices("ab")
    links = {f".claude/{name}": f"dotfiles/{name}" for name in stowed(a)}
    links = {".claude": "dotfiles"} if folded else links
    for name, target in links.items():
        link(a, name, target)
    started(world, a, b)
    for name in links:
        a.path(name).unlink()
    b.append(".claude/rules/git.md", "Edited.\n")
    b.skill("y")
    settled(world)
    a.run("skill", "install")
    a.run("skill", "uninstall")
    status = a.told()
    assert all(not a.has(name) and f"~/{name} is off" in status for name in links)
    assert b.has(".claude/style.md") and loaded(b, "claude") == loaded(a, "codex") == ["x", "y"]

    for name, target in links.items():
        link(a, name, target)
    a.sync()
    assert "Edited." in a.read("dotfiles/rules/git.md") and loaded(a, "claude") == ["x", "y"]
    assert "is off" not in a.told()
    settled(world)


def test_the_link_to_a_config_or_to_a_projects_file_can_be_made_again(world):
    a, b = world.devices("ab")
    a.project()
    b.project()
    checkout = "code/api"
    a.write("dotfiles/config.toml", '[mcp_servers.web]\ncommand = "web"\n')
    a.write("dotfiles/local.md", "- mine\n")
    links = {".codex/config.toml": "dotfiles/config.toml", f"{checkout}/CLAUDE.local.md": "dotfiles/local.md"}
    for name, target in links.items():
        link(a, name, target)
    started(world, a, b)
    a.sync(cwd=checkout)
    for name in links:
        a.path(name).unlink()
    settled(world)
    assert not any(map(a.has, links)) and set(b.servers("codex")) == {"web"}
    assert b.read(f"{checkout}/CLAUDE.local.md") == "- mine\n"


def test_a_place_that_was_linked_is_refilled_once_it_is_wiped_or_made_empty(world):
    (a,) = world.devices("a")
    for name in stowed(a):
        link(a, f".claude/{name}", f"dotfiles/{name}")
    link(a, SHARED, CLAUDE)
    a.setup(providers=TWO)
    for name in (SHARED, ".claude/CLAUDE.md", ".claude/rules"):
        a.path(name).unlink()
    a.sync()
    assert loaded(a, "codex") == [] and not a.has(".claude/CLAUDE.md")
    a.path(SHARED).mkdir()
    a.write(".claude/CLAUDE.md", "")
    a.sync()
    assert loaded(a, "codex") == ["x"] and "- one" in a.read(".claude/CLAUDE.md")
    a.remove(".claude")
    a.sync()
    assert loaded(a, "claude") == ["x"] and a.has(".claude/rules/git.md") and a.has(".claude/style.md")


@pytest.mark.parametrize("root", [SHARED, f"{SHARED}/design", "dotfiles"])
def test_a_renamed_link_to_another_agents_skill_is_still_that_skill(world, root):
    a, b = world.devices("ab")
    a.skill("y")
    link(a, f"{CLAUDE}/x", a.skill("x", root=root))
    if root == "dotfiles":
        link(a, f"{SHARED}/x", "dotfiles/x")
    started(world, a, b)
    a.path(f"{CLAUDE}/x").rename(a.path(f"{CLAUDE}/z"))
    b.append(f"{CLAUDE}/x/SKILL.md", "Edited.\n")
    settled(world)
    assert loaded(a, "codex") == loaded(b, "codex") == loaded(b, "claude") == ["x", "y"]
    assert loaded(a, "claude") == ["y", "z"] and a.read(f"{CLAUDE}/z/SKILL.md").count("Edited.") == 1
    assert "is off" not in a.told()
    b.remove(f"{CLAUDE}/x")
    settled(world)
    assert os.listdir(a.path(CLAUDE)) == ["y"]


def test_a_second_name_for_a_skill_is_no_second_skill(world):
    (a,) = world.devices("a")
    link(a, f"{CLAUDE}/z", a.skill("x", root=SHARED))
    link(a, f"{CLAUDE}/short", a.skill("y"))
    assert "second name for the skill y" in a.setup(providers=TWO) + a.told()
    assert loaded(a, "codex") == ["x", "y"] and loaded(a, "claude") == ["short", "y", "z"]
    a.remove(f"{CLAUDE}/z")
    settled(world)
    assert loaded(a, "codex") == ["x", "y"] and loaded(a, "claude") == ["short", "y"]


def test_what_becomes_of_a_second_name_deletes_nothing(world):
    a, b = world.devices("ab")
    a.skill("x", root="dotfiles/kept")
    a.skill("w", "Another.\n", "dotfiles")
    link(a, f"{SHARED}/x", "dotfiles/kept/x")
    a.setup(providers="codex")
    link(a, f"{CLAUDE}/z", "dotfiles/kept/x")
    started(world, a, b)
    for old, new in (("kept", "away"), ("away", "kept")):
        a.path(f"dotfiles/{old}").rename(a.path(f"dotfiles/{new}"))
        world.sync()
        assert loaded(b, "codex") == ["x"]
    a.remove(f"{SHARED}/x")
    settled(world)
    assert loaded(b, "codex") == ["x"] and loaded(a, "codex") == []
    a.remove(f"{CLAUDE}/z")
    link(a, f"{CLAUDE}/z", "dotfiles/w")
    settled(world)
    assert loaded(b, "codex") == ["x", "z"] and "Another." not in b.read(f"{CLAUDE}/x/SKILL.md")


def test_renaming_the_only_link_renames_the_item(world):
    a, b = world.devices("ab")
    stowed(a)
    link(a, f"{CLAUDE}/x", "dotfiles/skills/x")
    link(a, ".claude/rules/git.md", "dotfiles/rules/git.md")
    started(world, a, b)
    a.path(f"{CLAUDE}/x").rename(a.path(f"{CLAUDE}/z"))
    a.path(".claude/rules/git.md").rename(a.path(".claude/rules/vcs.md"))
    settled(world)
    assert loaded(a, "claude") == loaded(a, "codex") == loaded(b, "codex") == ["z"]
    assert os.listdir(b.path(".claude/rules")) == ["vcs.md"] and a.has("dotfiles/rules/git.md")


def test_status_names_a_loose_file_among_the_skills(world):
    (a,) = world.devices("a")
    a.write(f"{CLAUDE}/backend.md", "Loose.\n")
    a.write(f"{CLAUDE}/.DS_Store", "")
    a.setup()
    status = a.told()
    assert "skills/backend.md is left out: a skill is a folder" in status and ".DS_Store" not in status


def test_linked_files_arrive_as_real_ones(world):
    a, b = world.devices("ab")
    stowed = a.skill("x", root=".dotfiles/claude/.claude/skills")
    a.write(f"{stowed}/scripts/run.sh", "#!/bin/sh\n", 0o755)
    a.write("bin/tool.py", "print()\n", 0o755)
    for name in ("SKILL.md", "scripts"):
        link(a, f"{CLAUDE}/x/{name}", f"{stowed}/{name}")
    link(a, f"{CLAUDE}/x/tool.py", "bin/tool.py")
    a.write(f"{CLAUDE}/x/real.md", "Real.\n")
    a.skill("y")
    started(world, a, b)
    for name in ("SKILL.md", "scripts/run.sh", "tool.py"):
        assert b.read(f"{CLAUDE}/x/{name}") == a.read(f"{CLAUDE}/x/{name}")
        assert not b.path(f"{CLAUDE}/x/{name}").is_symlink() and not a.path(f"{SHARED}/x/{name}").is_symlink()
    b.append(f"{CLAUDE}/x/SKILL.md", "Edited.\n")
    settled(world)
    assert "Edited." in a.read(f"{stowed}/SKILL.md") and a.path(f"{CLAUDE}/x/SKILL.md").is_symlink()

    b.remove(f"{CLAUDE}/x")
    world.sync()
    assert not a.has(f"{CLAUDE}/x")
    assert a.has(f"{stowed}/SKILL.md") and a.has(f"{stowed}/scripts/run.sh") and a.has("bin/tool.py")


@pytest.mark.parametrize(
    "kept",
    [
        ".local/share/chezmoi/dot_claude/exact_skills/x/{}",
        "nix/store/0c0ffee-hm_{}",
        "dotfiles/ai/{}",
        "writing/x/{}",
    ],
)
def test_the_links_of_dotfiles_tools_are_followed(world, kept):
    (a,) = world.devices("a")
    for name in ("SKILL.md", "data.json"):
        a.write(kept.format(name), f'"{name}"\n')
        link(a, f"{CLAUDE}/x/{name}", kept.format(name))
    a.setup(providers=TWO)
    assert sorted(os.listdir(a.path(f"{SHARED}/x"))) == ["SKILL.md", "data.json"]


def test_a_link_takes_nothing_private_along(world):
    a, b = world.devices("ab")
    skill = a.skill("x")
    targets = [".ssh/config", ".ssh/notes.md", "code/app/.env", ".config/gh/hosts.yml", ".zsh_history"]
    targets += [f"{skill}/.env", f"{skill}/out.log", "work/prod.env"]
    a.write(f"{skill}/.gitignore", "*.log\n")
    for number, target in enumerate(targets):
        a.write(target, "walrus habitat\n")
        link(a, f"{skill}/{number}.txt", target)
    a.write("Documents/taxes.md", "walrus habitat\n")
    link(a, f"{skill}/docs", "Documents")
    link(a, f"{skill}/taxes.md", "Documents/taxes.md")
    link(a, f"{CLAUDE}/keys", ".ssh")
    link(a, ".claude/rules/keys.md", ".ssh/config")
    link(a, f"{CLAUDE}/y/SKILL.md", ".ssh/config")
    a.write(f"{CLAUDE}/y/more.md", "More.\n")

    cloned = a.skill("cloned")
    a.git(cloned, "init", "-q")
    a.write(f"{cloned}/own.md", "Own.\n")
    link(a, f"{cloned}/inside.md", f"{cloned}/own.md")
    link(a, f"{cloned}/outside.md", "Documents/taxes.md")
    a.commit(cloned)
    started(world, a, b)
    assert "came with a repository" in a.told()
    found = sorted(str(path.relative_to(b.path(CLAUDE))) for path in b.path(CLAUDE).rglob("*.*"))
    assert found == ["cloned/SKILL.md", "cloned/inside.md", "cloned/own.md", "x/.gitignore", "x/SKILL.md"]
    assert b"walrus" not in world.everything()


def categories(a):
    for folder in ("design/logo", "design/print/poster", "code/review"):
        root, _, name = f"{SHARED}/{folder}".rpartition("/")
        a.write(f"{a.skill(name, root=root)}/more.md", "More.\n")
    link(a, f"{CLAUDE}/logo", f"{SHARED}/design/logo")
    link(a, f"{CLAUDE}/review", f"{SHARED}/code/review")
    return ["logo", "poster", "review"]


def test_each_skill_of_a_category_is_one_skill(world):
    a, b = world.devices("ab")
    names = categories(a)
    a.write(f"{SHARED}/design/.gitignore", "*.log\n")
    a.write(f"{SHARED}/design/print/poster/run.log", "walrus\n")
    started(world, a, b, providers=THREE_AGENTS)
    for device in (a, b):
        assert [loaded(device, agent) for agent in ("claude", "codex", "gemini")] == [names] * 3
        assert sorted(os.listdir(device.path(CLAUDE))) == names
    assert b"walrus" not in world.everything()

    b.append(f"{CLAUDE}/poster/SKILL.md", "Edited.\n")
    b.write(f"{CLAUDE}/logo/new.md", "New.\n")
    b.remove(f"{CLAUDE}/review")
    b.skill("design")
    a.remove(f"{CLAUDE}/logo")
    settled(world)
    assert "Edited." in a.read(f"{SHARED}/design/print/poster/SKILL.md")
    assert a.has(f"{SHARED}/design/logo/new.md") and not a.has(f"{SHARED}/design/SKILL.md")
    assert loaded(a, "codex") == ["design", "logo", "poster"] and loaded(a, "claude") == ["design", "poster"]

    commits = world.commits()
    a.path(f"{SHARED}/design/logo").rename(a.path(f"{SHARED}/design/print/logo"))
    settled(world)
    assert world.commits() == commits


def test_a_large_category_is_not_one_large_skill(world):
    (a,) = world.devices("a")
    for name in "xy":
        for number in range(1050):
            a.path(f"{SHARED}/big/{name}/{number}").mkdir(parents=True)
        a.skill(name, root=f"{SHARED}/big")
    assert "skipped" not in a.setup(providers=TWO)
    assert loaded(a, "claude") == ["x", "y"]


def test_names_that_meet_and_folders_that_nothing_loads(world):
    a, b = world.devices("ab")
    for category in ("code", "design", "pdf"):
        a.skill("pdf" if category == "pdf" else "review", f"Of {category}.\n", f"{SHARED}/{category}")
    link(a, f"{CLAUDE}/looks", f"{SHARED}/design/review")
    a.skill("old", root=f"{CLAUDE}/disabled")
    a.skill("spec", root=f"{CLAUDE}/suite")
    link(a, f"{CLAUDE}/spec", f"{CLAUDE}/suite/spec")
    started(world, a, b)
    settled(world)
    assert (
        loaded(a, "claude") == loaded(b, "claude") == loaded(b, "codex") == ["looks", "pdf", "review", "spec"]
    )
    assert loaded(a, "codex") == ["pdf", "review", "review", "spec"]
    assert b.has(f"{CLAUDE}/disabled/old/SKILL.md") and not b.has(f"{CLAUDE}/suite")


def test_a_category_that_cannot_be_read_deletes_nothing(world):
    a, b = world.devices("ab")
    a.skill("x", root="store/pack")
    a.skill("y", root=SHARED)
    link(a, f"{SHARED}/pack", "store/pack")
    started(world, a, b)
    a.path("store").rename(a.path("away"))
    world.sync()
    a.path("away").rename(a.path("store"))
    world.sync()
    a.remove(f"{SHARED}/pack")
    settled(world)
    assert loaded(b, "codex") == ["x", "y"] and loaded(a, "codex") == ["y"]


class Upstream:
    def __init__(self, world, inner):
        (self.author,) = world.devices("u")
        self.inner = inner
        self.author.path("repo").mkdir()
        self.author.git("repo", "init", "-q", "-b", "main")

    def release(self, line, **files):
        shutil.rmtree(self.author.path(f"repo/{self.inner}/refs"), ignore_errors=True)
        text = f"---\nname: x\ndescription: X\n---\n{line}\n\n## Rest\n\n- stays\n"
        self.author.write(f"repo/{self.inner}/SKILL.md", text)
        for name, content in files.items():
            self.author.write(f"repo/{self.inner}/refs/{name}", content)
        self.author.commit("repo")
        return text

    def clone(self, device, folder):
        device.git("", "clone", "-q", self.author.path("repo"), folder)


@pytest.mark.parametrize(
    ("clone", "inner", "linked"),
    [(f"{CLAUDE}/x", ".", False), (f"{SHARED}/pack", "skills/x", True), ("src/my-skills", "x", True)],
)
def test_git_carries_a_clone_and_others_get_its_updates(world, clone, inner, linked):
    a, b, c = world.devices("abc")
    upstream, main = Upstream(world, inner), f"{CLAUDE}/x/SKILL.md"
    upstream.release("Zero.")
    upstream.clone(b, clone)
    first = upstream.release("Use one.", keep="Kept.\n")
    upstream.clone(a, clone)
    for device in (a, b) if linked else ():
        link(device, f"{CLAUDE}/x", f"{clone}/{inner}")
    started(world, a, b, c)
    assert c.read(main) == first and b.pending() == [] and "Zero." in b.read(main)

    second = upstream.release("Quite another.", keep="Kept.\n", brief="Brief.\n")
    a.git(clone, "pull", "-q")
    world.sync()
    assert c.read(main) == second and c.has(f"{CLAUDE}/x/refs/brief")
    c.append(main, "- mine\n")
    world.sync()

    third = upstream.release("The last word.", keep="Kept.\n")
    assert b.git(clone, "status", "--porcelain") == ""
    b.git(clone, "pull", "-q")
    settled(world)
    assert c.read(main) == third + "- mine\n" and not c.has(f"{CLAUDE}/x/refs/brief")
    a.git(clone, "pull", "-q")
    settled(world)
    assert c.read(main) == third + "- mine\n" and a.read(main) == third

    c.skill("other")
    c.sync()
    c.remove(f"{CLAUDE}/x")
    world.sync()
    assert [device.git(clone, "status", "--porcelain") for device in (a, b)] == ["", ""]


def test_a_clone_is_not_written_through_a_linked_file_and_its_pulls_need_no_approval(world):
    a, b = world.devices("ab")
    upstream = Upstream(world, "x")
    upstream.release("One.", one="1", two="2", three="3")
    upstream.clone(a, "src/skills")
    for name in ("SKILL.md", "refs"):
        link(a, f"{CLAUDE}/x/{name}", f"src/skills/x/{name}")
    started(world, a, b)
    b.append(f"{CLAUDE}/x/SKILL.md", "- mine\n")
    world.sync()
    assert a.git("src/skills", "status", "--porcelain") == ""
    second = upstream.release("Two.", one="1", two="2", three="3")
    a.git("src/skills", "pull", "-q")
    settled(world)
    assert b.read(f"{CLAUDE}/x/SKILL.md") == second + "- mine\n"
    # A release that replaces most of the skill is one version, and the edit is listed beside it.
    third = upstream.release("Three.", four="4")
    a.git("src/skills", "pull", "-q")
    world.sync()
    assert b.read(f"{CLAUDE}/x/SKILL.md") == third and os.listdir(b.path(f"{CLAUDE}/x/refs")) == ["four"]
    (pending,) = b.pending()
    assert pending["kind"] == "conflict"
    b.run("resolve", pending["id"], "--keep", "mine")
    assert b.read(f"{CLAUDE}/x/SKILL.md").endswith("- mine\n") and b.has(f"{CLAUDE}/x/refs/one")


ARTEFACTS = [
    "git.sync-conflict-20260101-120000-ABCDEF1.md",
    "git (Ann's conflicted copy 2026-01-01).md",
    "git (conflicted copy 2026-01-01 120000).md",
    "git (Case Conflict).md",
    "git_conflict-20260101-120000.md",
    "git[Conflict].md",
    "git (SFConflict ann@example.com 2026-01-01-12-00-00).md",
    "git_ANNPC_Jan-01-120000-2026_Conflict.md",
    "git_Ann-PC_Jan-01-1200-2026_CaseConflict.md",
    "git (conflicted).md",
    "git [conflicted 2].md",
    "git.md.conflict1",
    "git.conflict2.md",
    "git (# Edit conflict 2026-01-01 k3x9qaC #).md",
    "git (# Name clash 2026-01-01 k3x9qaC #).md",
    "git (In Konflikt stehende Kopie von Ann 2026-01-01).md",
    "git (Copia in conflitto di Ann 2026-01-01).md",
    "git (Copie en conflit de Ann 2026-01-01).md",
    "git (Ann の競合コピー 2026-01-01).md",
    "@eaDir/git.md",
    "git-DESKTOP-4F7K2QX.md",
    "git_BACKUP_4711.md",
    "git.REMOTE.4711.md",
    "~$git.md",
    "~syncthing~git.md.tmp",
    "git.md.orig",
    "git.md.bak",
    "#git.md#",
    "._git.md",
]
NUMBERED = ["git 2.md", "git (1).md", "git-Anns-MacBook-Pro.md", "git.Conflict.md"]
NUMBERED += ["git-Ann\u2019s MacBook Pro.md", "git-DESKTOP-QKWZRTX.md"]
ORDINARY = [
    "git (merge conflict 2026-01-01).md",
    "git (Kopie 2026-01-01).md",
    "git (conflicted files).md",
    "Merge_Conflict.md",
    "build-DESKTOP-RELEASE.md",
    "git.conflicts.md",
    "conflict1.md",
    "git-MacBook setup.md",
    "sync-conflict.md",
    "merge (conflict).md",
    "python 3.md",
    "DB_BACKUP_2.md",
    "git-desktop-client.md",
]
ORDINARY += ["step.md", "step 1.md", "step 2.md", "git 3.md", "conflicted copy.md", "c#.md", "icloud.md"]


def test_a_drives_artefacts_are_no_items(world):
    a, b = world.devices("ab")
    folders = (".claude/rules", a.skill("x"), a.project())
    b.project()
    for folder in folders:
        for name in ("git.md", *ARTEFACTS, *NUMBERED):
            a.write(f"{folder}/{name}", "Rebase before you push.\n")
        for name in ORDINARY:
            a.write(f"{folder}/{name}", "Something else.\n")
    shutil.copytree(a.path(f"{CLAUDE}/x"), a.path(f"{CLAUDE}/x 2"))
    started(world, a, b)
    a.write(".claude/rules/git.md", "Nothing is as it was.\n")
    world.sync()
    for folder in (*folders[:2], b.memory()):
        assert set(os.listdir(b.path(folder))) - {"SKILL.md"} == {"git.md", *ORDINARY}
    assert loaded(b, "claude") == ["x"]
    a.remove(".claude/rules/git.md")
    world.sync()
    assert set(os.listdir(b.path(".claude/rules"))) == set(ORDINARY)


def test_what_a_drive_takes_away_is_not_deleted(world):
    a, b = world.devices("ab")
    a.skill("x")
    a.skill("y")
    for name in ("CLAUDE.md", "style.md", "rules/one.md", "rules/two.md", "rules/three.md"):
        a.write(f".claude/{name}", "@style.md\n" if name == "CLAUDE.md" else f"In {name}.\n")
    started(world, a, b)
    moves = {
        "rules/one.md": "rules/.one.md.icloud",
        "rules/two.md": "rules/two (conflicted copy 2026-01-01).md",
        "skills/x/SKILL.md": "skills/x/.SKILL.md.icloud",
        "skills/y": "skills/.y.icloud",
        "CLAUDE.md": ".CLAUDE.md.icloud",
        "style.md": ".style.md.icloud",
    }
    for name, other in moves.items():
        a.path(f".claude/{name}").rename(a.path(f".claude/{other}"))
    b.append(".claude/rules/one.md", "Edited.\n")
    settled(world)
    for name, other in moves.items():
        assert b.has(f".claude/{name}") and not a.has(f".claude/{name}")
        a.path(f".claude/{other}").rename(a.path(f".claude/{name}"))
    settled(world)
    assert "Edited." in a.read(".claude/rules/one.md")


def test_a_computers_name_is_found_after_a_name_with_hyphens(tmp_path):
    for name in ("code-style.md", "code-style-Anns-iMac.md"):
        (tmp_path / name).write_text("Be brief.")
    assert artefacts.numbered_copy_of(str(tmp_path / name), {"code-style.md"}) == "code-style.md"


def test_a_version_number_makes_no_copy(tmp_path):
    for name in ("python.md", "python 3.md"):
        (tmp_path / name).write_text("Use uv.")
    assert artefacts.numbered_copy_of(str(tmp_path / name), {"python.md"}) == ""
    assert artefacts.numbered_copy_of(str(tmp_path / name), {"python.md", "python 2.md"}) == "python.md"


def test_a_numbered_copy_on_a_drive_need_not_resemble_its_original(tmp_path):
    for folder, expected in (("Mobile Documents", "a.md"), ("Documents", "")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.md").write_text("one")
        (tmp_path / folder / "a 2.md").write_text("two")
        assert artefacts.numbered_copy_of(str(tmp_path / folder / "a 2.md"), {"a.md"}) == expected
