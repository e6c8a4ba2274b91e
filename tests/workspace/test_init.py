import pytest

from tests.workspace.conftest import MEMORY
from tests.world import THREE_AGENTS

BEGIN = "<!-- memsync:begin workspace -->"


def with_block(project):
    files = [path for path in project.path("").glob("**/*.md") if not path.is_symlink()]
    counts = {path.relative_to(project.path("")).as_posix(): path.read_text().count(BEGIN) for path in files}
    assert set(counts.values()) <= {0, 1}
    return {name for name, count in counts.items() if count and MEMORY not in name}


def test_a_new_workspace_is_clean_and_a_second_init_touches_nothing(project):
    assert project.json("workspace", "lint")["problems"] == []
    before = project.files()
    project.ws("init")
    project.ws("update")
    assert project.files() == before


@pytest.mark.parametrize(
    ("files", "agents", "wired"),
    [
        ({}, ["claude-code"], {"CLAUDE.md"}),
        ({}, ["claude-code,codex,cursor,copilot"], {"AGENTS.md"}),
        ({}, ["gemini-cli", "copilot"], {"AGENTS.md", "GEMINI.md"}),
        ({}, ["--yes"], {"AGENTS.md"}),
        ({"AGENTS.md": "Be brief.\n"}, ["claude-code"], {"AGENTS.md"}),
        ({"AGENTS.md": "A\n", "CLAUDE.local.md": "B\n"}, ["claude-code"], {"CLAUDE.md"}),
        ({"AGENTS.md": "A\n", "CLAUDE.md": "B\n"}, [], {"AGENTS.md", "CLAUDE.md"}),
        ({"AGENTS.md": "A\n", "CLAUDE.md": "@AGENTS.md\n"}, [], {"AGENTS.md"}),
        ({"AGENTS.md": "A\n", "CLAUDE.md": "@AGENTS.md\n\nAnd more.\n"}, ["claude-code"], {"AGENTS.md"}),
        ({"AGENTS.md": "A\n", "CLAUDE.md": "AGENTS.md"}, [], {"AGENTS.md"}),
        ({"docs/ai.md": "A\n", "CLAUDE.md": "@docs/ai.md\n"}, [], {"docs/ai.md"}),
        ({".claude/CLAUDE.md": "A\n"}, [], {".claude/CLAUDE.md"}),
        ({".github/copilot-instructions.md": "A\n"}, [], {".github/copilot-instructions.md"}),
        ({".gemini/settings.json": "{}"}, [], {"GEMINI.md"}),
    ],
)
def test_the_fewest_files_that_reach_the_agents_get_the_block(empty, files, agents, wired):
    for name, text in files.items():
        empty.write(name, text)
    empty.ws("init", *agents)
    assert with_block(empty) == wired
    assert all(empty.read(name).startswith(text) for name, text in files.items())
    expected = {".git", ".agents", *(name.split("/")[0] for name in [*files, *wired])}
    assert {path.name for path in empty.path("").iterdir()} == expected


def test_an_agent_is_told_of_the_files_as_they_were_before_another_agents_were_made(empty):
    empty.write("CLAUDE.md", "@AGENTS.md\n")
    notes = empty.json("workspace", "init", "antigravity", "cursor")["notes"]
    assert notes == ["CLAUDE.md only imports AGENTS.md, and Cursor follows no imports"]


def test_a_link_gets_no_second_copy(empty):
    empty.write("AGENTS.md", "A\n")
    empty.path("CLAUDE.md").symlink_to("AGENTS.md")
    empty.ws("init")
    assert with_block(empty) == {"AGENTS.md"} and empty.path("CLAUDE.md").is_symlink()


def test_hiding_another_agents_fallback_is_said(empty):
    empty.write("CLAUDE.md", "A\n")
    assert "OpenCode no longer reads CLAUDE.md" in empty.ws("init", "codex")


@pytest.mark.parametrize("arguments", [[], ["nonesuch"], ["lm-studio"]])
def test_with_no_known_agent_nothing_is_made(empty, arguments):
    assert "claude-code" in empty.ws("init", *arguments, code=64)
    assert not empty.has(".agents")


def test_the_home_is_no_project(world):
    (device,) = world.devices("a")
    assert "home" in device.run("workspace", "init", "codex", code=64)


@pytest.mark.parametrize("synced_first", [True, False])
def test_mirrors_stay_equal(empty, synced_first):
    empty.write("CLAUDE.md", "- Be brief.\n")
    empty.run("setup", "--providers", THREE_AGENTS, "--yes", "--no-hooks", "--no-skill")
    if synced_first:
        empty.run("init", "--yes")
    else:
        empty.write(".memsync/config.toml", 'providers = ["claude-code", "codex", "gemini-cli"]\n')
    empty.ws("init")
    empty.sync()
    assert with_block(empty) == {"AGENTS.md", "CLAUDE.md", "GEMINI.md"}
    assert empty.read("AGENTS.md") == empty.read("CLAUDE.md") == empty.read("GEMINI.md")
    assert "Be brief" in empty.read("AGENTS.md") and not empty.pending()


def test_line_ends_and_bom_stay_and_the_old_file_is_backed_up(empty):
    old = "\ufeff# Rules\r\n\r\n- Be brief."
    empty.write("AGENTS.md", old)
    empty.ws("init")
    new = empty.read("AGENTS.md")
    assert new.startswith(old) and new.endswith("-->") and new.count("\n") == new.count("\r\n")
    assert [path.read_bytes() for path in empty.home.glob("**/backups/**/*AGENTS.md")] == [old.encode()]


def test_update_refreshes_our_blocks_and_nothing_else(project):
    wanted = {}
    for name in ("AGENTS.md", f"{MEMORY}/instructions.md"):
        wanted[name] = f"Mine.\n{project.read(name)}Mine too.\n"
        project.write(name, wanted[name].replace(BEGIN, f"{BEGIN}\nOld words."))
    for name in ("CLAUDE.md", f"{MEMORY}/index.md", f"{MEMORY}/active-work/TEMPLATE.md"):
        wanted[name] = project.write(name, "# Mine\n").read_text()
    wanted[f"{MEMORY}/log.md"] = project.page("log")
    project.remove(f"{MEMORY}/log.md")
    project.ws("update")
    assert {name: project.read(name) for name in wanted} == wanted


def test_another_tools_workspace_is_taken_as_it_is(empty):
    files = {
        "AGENTS.md": f"<!-- <agent-memory> -->\n@{MEMORY}/instructions.md\n<!-- </agent-memory> -->\n",
        f"{MEMORY}/instructions.md": "# Theirs\n",
        f"{MEMORY}/.version": "0.0.9\n",
    }
    for name, text in files.items():
        empty.write(name, text)
    empty.ws("init")
    empty.ws("update")
    assert {name: empty.read(name) for name in files} == files


@pytest.mark.parametrize(
    "link", [".agents", MEMORY, "AGENTS.md", f"{MEMORY}/log.md", f"{MEMORY}/active-work", ".codex"]
)
@pytest.mark.parametrize("target", ["../outside", ".git/info"])
def test_no_link_leads_a_write_out_of_the_projects_files(empty, link, target):
    outside = empty.path(target).resolve()
    outside.mkdir(exist_ok=True)
    before = list(outside.iterdir())
    empty.path(link).parent.mkdir(parents=True, exist_ok=True)
    empty.path(link).symlink_to(outside / "new.md" if link.endswith(".md") else outside)
    assert "a link leads out" in empty.ws("init", "codex", "--hooks", code=1)
    for command in (["update"], ["checkpoint"], ["lint", "--fix", "--yes"]):
        empty.process("workspace", *command)
    assert list(outside.iterdir()) == before
