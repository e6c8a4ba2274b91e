import json
import os

import pytest

from tests.world import API

pytestmark = pytest.mark.installed

NOTE = "- a fact\n"


def clones(world, files):
    """Two devices with clones of one real repository that has these files."""
    a, b = world.devices("ab")
    upstream = world.root / "api.git"
    a.git("", "init", "-q", "--bare", "-b", "main", upstream)
    a.project(url=str(upstream))
    for name, text in files.items():
        a.write(f"code/api/{name}", text)
    a.commit("code/api")
    a.git("code/api", "push", "-q", "-u", "origin", "main")
    b.git("", "clone", "-q", upstream, "code/api")
    b.project()
    a.setup()
    b.setup()
    return a, b


def test_one_repository_at_two_paths_by_two_urls(world):
    a, b = world.devices("ab")
    a.write(f"{a.project()}/MEMORY.md", NOTE)
    a.set_servers()
    settings = a.claude_json()
    local = {"db": {"command": "db", "args": [str(a.path("code/api/dev.db"))]}}
    settings["projects"][str(a.path("code/api"))]["mcpServers"] = local
    a.write(".claude.json", json.dumps(settings))
    a.setup()
    b.setup(providers="claude-code,gemini-cli")
    assert b.json("status")["waiting_projects"] == ["git.example.invalid/team/api"]
    b.git("", "init", "-q", "src/backend")
    b.git("src/backend", "remote", "add", "origin", "https://me@git.example.invalid/team/api")
    b.sync(cwd="src/backend")
    assert b.read(f"{b.memory('src/backend')}/MEMORY.md") == NOTE
    assert b.read(".gemini/tmp/backend/memory/MEMORY.md") == NOTE
    assert b.read(".gemini/tmp/backend/.project_root") == str(b.path("src/backend"))
    arrived = b.claude_json()["projects"][str(b.path("src/backend"))]["mcpServers"]
    assert arrived["db"]["args"] == [str(b.path("src/backend/dev.db"))]
    b.append(".gemini/tmp/backend/memory/MEMORY.md", "- from Gemini\n")
    b.sync()
    a.sync()
    assert a.read(f"{a.memory()}/MEMORY.md") == NOTE + "- from Gemini\n"


def test_namesakes_subfolders_and_worktrees(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.project("work/api")
        device.project("oss/api", "https://git.example.invalid/oss/api")
    a.write(f"{a.memory('work/api')}/MEMORY.md", "- work\n")
    a.write(f"{a.memory('oss/api')}/MEMORY.md", "- oss\n")
    a.commit("work/api")
    a.write("work/api/CLAUDE.local.md", "- mine\n")
    a.git("work/api", "worktree", "add", "-q", "../feature")
    a.path("work/api/web").mkdir()
    a.opened("work/api/web")
    a.opened("work/feature")
    a.setup()
    assert len(a.json("status")["projects"]) == 2
    assert a.read("work/feature/CLAUDE.local.md") == "- mine\n"
    a.git("work/api", "worktree", "remove", "../feature")
    assert a.sync() == "Up to date.\n"
    b.setup()
    assert b.read(f"{b.memory('work/api')}/MEMORY.md") == "- work\n"
    assert b.read(f"{b.memory('oss/api')}/MEMORY.md") == "- oss\n"
    assert b.read("work/api/CLAUDE.local.md") == "- mine\n"
    assert not b.has("oss/api/CLAUDE.local.md")


def test_two_repositories_with_one_memory_folder_are_held(world):
    a, b = world.devices("ab")
    a.write(f"{a.project('code/api')}/MEMORY.md", "- the api\n")
    a.setup()
    folder = b.project("x/y-z")
    assert folder == b.project("x/y/z", "https://git.example.invalid/other")
    b.write(f"{folder}/MEMORY.md", "- whose?\n")
    assert "is held" in b.setup()
    assert b.read(f"{folder}/MEMORY.md") == "- whose?\n"
    assert b"whose" not in world.everything()


@pytest.mark.parametrize("url", [API, ""])
def test_memory_follows_a_moved_checkout(world, url):
    (a,) = world.devices("a")
    a.write(f"{a.project(url=url)}/MEMORY.md", NOTE)
    a.setup()
    a.path("code/api").rename(a.path("code/moved"))
    a.sync(cwd="code/moved")
    assert a.read(f"{a.memory('code/moved')}/MEMORY.md") == NOTE
    assert b'"deleted"' not in world.everything()


def test_memory_follows_a_renamed_remote(world):
    a, b, c = world.devices("abc")
    a.write(f"{a.project()}/MEMORY.md", NOTE)
    a.commit("code/api")
    b.project()
    a.setup()
    b.setup()
    renamed = "https://git.example.invalid/team/backend.git"
    a.git("code/api", "remote", "set-url", "origin", renamed)
    a.append(f"{a.memory()}/MEMORY.md", "- renamed\n")
    a.sync()
    b.sync()
    c.project(url=renamed)
    c.setup()
    assert b.read(f"{b.memory()}/MEMORY.md") == c.read(f"{c.memory()}/MEMORY.md") == NOTE + "- renamed\n"
    assert b'"deleted"' not in world.everything()


def test_another_repository_at_the_same_path_is_held(world):
    a, b = world.devices("ab")
    a.write(f"{a.project()}/MEMORY.md", NOTE)
    a.commit("code/api")
    a.setup()
    other = "https://git.example.invalid/team/other"
    b.write(f"{b.project(url=other)}/other.md", "- other\n")
    b.setup()
    a.remove("code/api")
    a.project(url=other)
    assert "memory is held" in a.sync()
    assert os.listdir(a.path(a.memory())) == ["MEMORY.md"]
    a.run("resolve", "--keep", "new")
    b.sync()
    assert os.listdir(a.path(a.memory())) == os.listdir(b.path(b.memory())) == ["other.md"]
    assert b'"deleted"' not in world.everything()


def test_a_branch_switch_is_not_an_edit(world):
    a, b = clones(world, {"CLAUDE.md": "- tracked text\n"})
    before = b.files(), world.commits()
    a.git("code/api", "checkout", "-q", "-b", "other")
    a.write("code/api/CLAUDE.md", "- branch text\n")
    a.commit("code/api")
    a.sync()
    a.git("code/api", "rm", "-q", "CLAUDE.md")
    a.commit("code/api")
    world.sync()
    assert (b.files(), world.commits()) == before
    assert b"tracked text" not in world.everything()


def test_a_file_on_its_way_into_git_does_not_block_a_pull(world):
    a, b = clones(world, {"README": "x\n"})
    a.write("code/api/CLAUDE.md", "- new\n")
    assert ".gitignore" in a.told()
    world.sync()
    a.commit("code/api")
    a.git("code/api", "push", "-q")
    b.git("code/api", "pull", "-q")
    assert b.read("code/api/CLAUDE.md") == "- new\n"


def test_ignored_files_travel_and_stay_ignored(world):
    a, b = clones(world, {"README": "x\n"})
    a.write("code/api/.git/info/exclude", "CLAUDE.md\n.claude\n.mcp.json\n")
    a.write("code/api/CLAUDE.md", "- ignored\n")
    a.write("code/api/.claude/rules/style.md", "---\npaths:\n  - src/**\n---\n- tabs\n")
    a.write("code/api/.mcp.json", '{"mcpServers": {"s": {"command": "s"}}}')
    a.skill("local", root="code/api/.claude/skills")
    world.sync()
    for name in ("CLAUDE.md", ".claude/rules/style.md", ".claude/skills/local/SKILL.md"):
        assert b.read(f"code/api/{name}") == a.read(f"code/api/{name}")
    assert json.loads(b.read("code/api/.mcp.json")) == json.loads(a.read("code/api/.mcp.json"))
    assert b.git("code/api", "status", "--porcelain") == ""


def test_claude_still_loads_agents_md_when_a_local_file_arrives(world):
    a, b = clones(world, {"AGENTS.md": "- the team's\n"})
    a.write("code/api/CLAUDE.local.md", "- mine\n")
    world.sync()
    assert b.read("code/api/CLAUDE.local.md") == "- mine\n"
    assert b.read("code/api/CLAUDE.md") == "@AGENTS.md\n"
    assert b.git("code/api", "status", "--porcelain") == ""
    world.sync()
    assert not a.has("code/api/CLAUDE.md")


def test_a_fresh_container_gets_everything_with_one_command(world):
    a, container = world.devices(["a", "container"])
    a.write(f"{a.project()}/MEMORY.md", NOTE)
    a.write(".claude/CLAUDE.md", "- rule\n")
    a.skill("deploy")
    a.set_servers(s={"command": "s"})
    a.setup()
    workspace = world.root / "workspaces" / "api"
    container.git("", "init", "-q", workspace)
    container.git(workspace, "remote", "add", "origin", API)
    before = a.files()
    preset = {"MEMSYNC_REMOTE": str(world.remote)}
    container.run("setup", "--providers", "claude-code", "--yes", cwd=workspace, env=preset)
    assert container.read(f"{container.memory(workspace)}/MEMORY.md") == NOTE
    assert container.has(".claude/CLAUDE.md") and container.has(".claude/skills/deploy/SKILL.md")
    assert list(container.servers()) == ["s"]
    a.sync()
    assert a.files() == before


def test_a_container_that_shares_the_hosts_folders(world):
    host, container, other = world.devices(["host", "container", "other"])
    host.write(".claude/CLAUDE.md", "- one\n")
    host.project()
    host.write("code/api/CLAUDE.local.md", "- one\n")
    other.project()
    host.setup()
    other.setup()
    container.path(".claude").symlink_to(host.path(".claude"))
    container.path("api").symlink_to(host.path("code/api"))
    container.setup(cwd="api")
    shared = (".claude/CLAUDE.md", "code/api/CLAUDE.local.md")
    for line, writer in (("- two\n", host), ("- three\n", other), ("- four\n", host)):
        for name in shared:
            writer.append(name, line)
        for device in (other, container, host, container, other):
            device.sync()
    commits = world.commits()
    world.sync()
    assert {device.read(name) for device in (host, other) for name in shared} == {
        "- one\n- two\n- three\n- four\n"
    }
    assert world.commits() == commits
    assert str(container.home) not in host.read(".claude.json")


def test_what_is_kept_to_a_device_is_not_deleted(world):
    mac, linux = world.devices(["mac", "linux"])
    mac.write(
        f"{mac.project('work/api', 'git@git.example.invalid:employer/api')}/MEMORY.md", "- confidential\n"
    )
    mac.setup("--exclude-project", "git.example.invalid/employer/*", providers="claude-code,gemini-cli")
    mac.configure('[keep]\n"server/xcode" = { devices = ["mac"] }')
    mac.set_servers(xcode={"command": "xcode"}, web={"command": "web"})
    mac.sync()
    linux.setup()
    world.sync()
    assert list(linux.servers()) == ["web"]
    assert list(mac.servers()) == ["xcode", "web"]
    assert mac.read(".gemini/tmp/api/memory/MEMORY.md") == "- confidential\n"
    everything = world.everything()
    assert not any(word in everything for word in (b"confidential", b"employer", b'"deleted"'))


def test_git_clean_among_tracked_files_is_held(world):
    team = {".claude/rules/one.md": "1\n", ".claude/rules/two.md": "2\n", ".gitignore": "*.local.md\n"}
    a, b = clones(world, team | {".memsync/config.toml": 'providers = ["claude-code"]\n'})
    a.write("code/api/.claude/rules/me.local.md", "- mine\n")
    world.sync()
    a.git("code/api", "clean", "-fdx")
    world.sync()
    assert b.read("code/api/.claude/rules/me.local.md") == "- mine\n"


@pytest.mark.parametrize("settings", ["settings.json", "settings.local.json"])
def test_a_cloned_repository_cannot_name_a_memory_folder(world, settings):
    a, _ = clones(world, {f".claude/{settings}": '{"autoMemoryDirectory": "~/Documents"}'})
    a.write("Documents/diary.md", "dear diary\n")
    a.sync()
    assert b"dear diary" not in world.everything()


def test_keep_local_sees_through_links_aliases_nesting_and_clones(world):
    (a,) = world.devices("a")
    a.write(".ssh/config", "Host work\n  HostName git.example.invalid\n")
    a.path("disk").mkdir()
    a.path("private").symlink_to(a.path("disk"))
    urls = {"disk/p": API, "w": "git@work:employer/w.git", "w/vendor/sub": "https://example.invalid/sub"}
    for folder, url in (urls | {"copy": a.path("w")}).items():
        a.write(f"{a.project(folder, url)}/n.md", "- confidential\n")
    a.write(
        ".config/memsync/config.toml",
        '[projects]\nkeep_local = ["~/private", "git.example.invalid/employer/*"]',
    )
    assert "Sends nothing new" in " ".join(a.setup().split())
    assert b"confidential" not in world.everything()


def test_an_edit_that_misses_the_commit_is_reported(world):
    a, b = clones(world, {".gitignore": "CLAUDE.md\n"})
    a.write("code/api/CLAUDE.md", "- one\n")
    world.sync()
    b.append("code/api/CLAUDE.md", "- from b\n")
    a.git("code/api", "add", "-f", "CLAUDE.md")
    b.sync()
    assert "lacks what was added elsewhere: - from b" in a.sync()
