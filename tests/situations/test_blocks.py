"""Rules and imports reach the agents that lack them, in blocks of their instruction files."""

import stat

from memsync.formats.inlined import split
from tests.world import THREE_AGENTS, fake_token

CLAUDE, CODEX, GEMINI = ".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"
PYTHON = '---\npaths:\n  - "**/*.py"\n---\nUse type hints.\n'


def blocks(device, name=CODEX):
    return {block.id: block for block in split(device.read(name))[1]}


def is_quiet(device, **options):
    report = device.json("sync", **options)
    return not report["changes"] and not report["pending"]


def test_rules_and_imports_arrive_flow_back_and_can_be_removed(world):
    a, b = world.devices("ab")
    a.write(CLAUDE, "- Be brief.\n@docs/git.md\n")
    a.write(".claude/docs/git.md", "Rebase often.\n@more.md\n")
    a.write(".claude/docs/more.md", "Sign commits.\n")
    a.write(".claude/rules/python.md", PYTHON)
    a.write(".claude/rules/tone.md", "No emoji.\n")
    a.write(".copilot/instructions/manual.instructions.md", "Only when called.\n")
    a.setup(providers=THREE_AGENTS + ",copilot")
    b.setup(providers="codex")
    assert a.read(CODEX) == b.read(CODEX)
    assert list(blocks(b)) == ["import/docs/git.md", "import/docs/more.md", "rule/python", "rule/tone"]
    assert blocks(b)["rule/python"][1::2] == ("Only for files that match `**/*.py`:", "Use type hints.\n")
    assert list(blocks(a, GEMINI)) == ["rule/python", "rule/tone"]
    assert a.read(CLAUDE) == a.read(".copilot/copilot-instructions.md") == "- Be brief.\n@docs/git.md\n"

    b.replace(CODEX, "Use type hints.\n", "Use type hints.\nUse ruff.\n")
    b.replace(CODEX, "Sign commits.", "Sign every commit.")
    b.append(CODEX, "- Be kind.\n")
    a.replace(".claude/rules/python.md", "Use type", "No globals.\nUse type")
    world.sync()
    assert a.read(".claude/rules/python.md") == PYTHON.replace("Use", "No globals.\nUse") + "Use ruff.\n"
    assert a.read(".claude/docs/more.md") == "Sign every commit.\n"
    assert a.read(CLAUDE) == "- Be brief.\n@docs/git.md\n- Be kind.\n"
    assert a.read(CODEX) == b.read(CODEX)
    assert b"memsync:from" not in world.everything()

    b.replace(CODEX, "\n" + blocks(b)["rule/tone"].text, "")
    assert "<!-- memsync:see rule/tone -->" in b.sync() + b.told()
    a.append(".claude/rules/tone.md", "No slang.\n")
    assert "AGENTS.md\n+No slang." in a.run("diff")
    a.remove(".claude/rules/python.md")
    world.sync()
    assert a.read(".claude/rules/tone.md") == blocks(a)["rule/tone"].body == "No emoji.\nNo slang.\n"
    assert list(blocks(b)) == ["import/docs/git.md", "import/docs/more.md"]
    assert "rule/tone" not in b.sync()
    b.append(CODEX, "<!-- memsync:see rule/tone -->\n")
    b.sync()
    assert a.read(CODEX) == b.read(CODEX)
    assert is_quiet(a)


def test_a_file_of_blocks_alone_is_no_instruction_file_and_secrets_keep_their_rules(world):
    a, b = world.devices("ab")
    token, other = fake_token(), fake_token()
    a.write(".claude/rules/ci.md", f"The token is {token}\nUse <private>my desk</private>.\n")
    a.setup(providers="claude-code,codex,opencode")
    b.setup(providers="codex")
    opencode = ".config/opencode/AGENTS.md"
    assert blocks(a)["rule/ci"].body == blocks(a, opencode)["rule/ci"].body == a.read(".claude/rules/ci.md")
    assert stat.S_IMODE(a.path(CODEX).stat().st_mode) == 0o600
    assert not a.has(CLAUDE)
    assert "my desk" not in b.read(CODEX)

    a.replace(CODEX, token, other)
    a.write(CLAUDE, "- Be brief.\n")
    world.sync()
    assert other in a.read(".claude/rules/ci.md")
    assert a.read(CODEX) == a.read(opencode)
    assert split(a.read(CODEX))[0] == split(b.read(CODEX))[0] == a.read(CLAUDE)
    a.replace(".claude/rules/ci.md", other, token)
    a.sync()
    assert token in a.read(CODEX)
    assert not any(each.encode() in world.everything() for each in (token, other, "my desk"))


def test_a_dotfiles_repository_gets_only_what_it_tracks_and_a_copy_is_no_edit(world):
    a, b = world.devices("ab")
    a.write("dots/AGENTS.md", "- Be brief.\n")
    a.write("dots/rules/public.md", "No emoji.\n")
    a.git("dots", "init", "-q")
    a.commit("dots")
    a.write("dots/rules/loose.md", "Not added yet.\n")
    a.path(".codex").mkdir()
    a.path(".claude").mkdir()
    a.path(CODEX).symlink_to(a.path("dots/AGENTS.md"))
    a.path(".claude/rules").symlink_to(a.path("dots/rules"))
    a.setup(providers="claude-code,codex")
    assert "Left out for Codex: rule loose" in a.told()
    assert list(blocks(a)) == ["rule/public"]
    copy = a.read(CODEX)
    a.append("dots/rules/public.md", "No slang.\n")
    a.commit("dots")
    a.sync()
    assert list(blocks(a)) == ["rule/loose", "rule/public"]

    b.write(CODEX, copy.replace("No emoji.", "No emoji at all."))
    b.setup(providers="codex")
    world.sync()
    assert a.read("dots/rules/public.md") == "No emoji at all.\nNo slang.\n"
    assert a.read(CLAUDE) == "- Be brief.\n"
    b.write(CODEX, copy)
    world.sync()
    assert blocks(b)["rule/public"].body == a.read("dots/rules/public.md") == "No emoji at all.\nNo slang.\n"


def test_a_file_outside_the_agents_folders_travels_only_once_it_is_added(world):
    a, b = world.devices("ab")
    a.write("dots/git.md", "Rebase often.\n")
    a.write(CLAUDE, f"@{a.path('dots/git.md').as_posix()}\n")
    assert "memsync add ~/dots/git.md" in a.setup(providers=THREE_AGENTS)
    assert blocks(a)["file/~/dots/git.md"].body == blocks(a, GEMINI)["file/~/dots/git.md"].body
    a.replace(CODEX, "often", "daily")
    a.sync()
    assert a.read("dots/git.md") == blocks(a, GEMINI)["file/~/dots/git.md"].body == "Rebase daily.\n"
    assert b"Rebase" not in world.everything()

    b.write("diary.md", "Dear diary.\n")
    b.write(".claude/work.md", "Dear employer.\n")
    b.setup(providers="claude-code,codex")
    a.run("add", "~/dots/git.md", "--yes")
    a.append(CLAUDE, "@~/diary.md\n@work.md\n")
    world.sync()
    b.run("approve", "--all")
    assert b.read(CLAUDE) == "@~/dots/git.md\n@~/diary.md\n@work.md\n"
    assert [block.body for block in blocks(b).values()] == ["Rebase daily.\n"]
    assert "work.md" in b.told()
    b.sync()
    assert b"Dear" not in world.everything()
    blocks_before = a.read(CODEX)
    a.run("sync", "--provider", "codex")
    assert a.read(CODEX) == blocks_before
    b.run("add", "~/.claude/work.md", "--yes")
    world.sync()
    a.replace(CODEX, "Dear employer.", "Dear boss.")
    world.sync()
    assert a.read(".claude/work.md") == b.read(".claude/work.md") == "Dear boss.\n"
    assert b.read(CODEX).count("Dear boss.") == 1
    assert a.pending() == b.pending() == []


def test_imports_never_loop_and_gemini_alone_gets_an_escape(world):
    (a,) = world.devices("a")
    run = "- Run yarn workspace @acme/app dev, not `npm i @acme/app`.\n"
    a.write(CODEX, run)
    a.write(CLAUDE, "@~/.codex/AGENTS.md\nPlan first.\n")
    a.setup(providers=THREE_AGENTS)
    a.run("resolve", "--all", "--keep", "claude-code")
    assert a.read(CODEX) == a.read(CLAUDE) == run + "Plan first.\n"
    assert a.read(GEMINI) == a.read(CLAUDE).replace("workspace @", "workspace \\@")
    a.replace(GEMINI, "app dev", "app start")
    a.sync()
    assert a.read(CLAUDE) == run.replace("dev", "start") + "Plan first.\n"

    text = a.read(CODEX)
    a.write(CLAUDE, "@~/.codex/AGENTS.md\nThink hard.\n")
    a.sync()
    assert a.read(CODEX) == text


def test_a_project_keeps_its_budget_and_loads_nothing_twice(world):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/CLAUDE.md", "- Be brief.\n@docs/style.md\n")
    a.write("code/api/docs/style.md", "Tabs.\n")
    a.write("code/api/.claude/rules/long.md", "Many words here.\n" * 2000)
    a.write("code/api/.claude/rules/python.md", PYTHON)
    a.write("code/api/.gitignore", "mine.md\n")
    a.commit("code/api")
    a.write("code/api/.claude/rules/mine.md", "Just for me.\n")
    a.run("init", "--providers", "claude-code,codex", "--yes", cwd="code/api")
    a.sync(cwd="code/api")
    agents = "code/api/AGENTS.md"
    assert {id: block.body or block.lead for id, block in blocks(a, agents).items()} == {
        "file/docs/style.md": "Tabs.\n",
        "rule/long": "Read and follow `.claude/rules/long.md`.",
        "rule/python": "Use type hints.\n",
    }
    a.replace(agents, "Tabs.", "Spaces.")
    a.replace(agents, "type hints", "types")
    a.sync(cwd="code/api")
    assert a.read("code/api/docs/style.md") == "Spaces.\n"
    assert a.read("code/api/.claude/rules/python.md") == PYTHON.replace("type hints", "types")
    assert is_quiet(a, cwd="code/api")

    a.replace(agents, "@docs/style.md\n", "")
    a.write("code/api/CLAUDE.md", "@AGENTS.md\n")
    a.sync(cwd="code/api")
    assert [(block.body or block.lead, block.is_comment) for block in blocks(a, agents).values()] == [
        ("If you are Codex, read and follow `.claude/rules/long.md`.", False),
        ("Use types.\n", True),
    ]
    a.replace(agents, "Use types.", "Use mypy.")
    a.sync(cwd="code/api")
    assert a.read("code/api/.claude/rules/python.md") == PYTHON.replace("type hints", "mypy")


def bodies(device, name):
    return {id: block.body for id, block in blocks(device, name).items()}


def test_an_agent_gets_the_rules_that_its_folder_cannot_hold_and_what_they_import(world):
    (a,) = world.devices("a")
    a.write(".claude/rules/tone.md", "No emoji.\n")
    a.write(".claude/rules/web/css.md", "No floats.\n")
    a.write(".claude/rules/python.md", PYTHON + "@../docs/lint.txt\n")
    a.write(".claude/docs/lint.txt", "Use ruff.\n")
    a.setup(providers="claude-code,cline")
    assert a.read(".cline/rules/tone.md") == "No emoji.\n"
    assert {id: block.lead for id, block in blocks(a, ".agents/AGENTS.md").items()} == {
        "memsync/recall": "",
        "file/~/.claude/docs/lint.txt": "Only for files that match `**/*.py`:",
        "rule/python": "Only for files that match `**/*.py`:",
        "rule/web/css": "",
    }
    assert not a.has(CLAUDE)


def test_subfolders_get_their_imports_within_one_budget(world):
    (a,) = world.devices("a")
    a.project()
    files = {
        "CLAUDE.md": "Root.\n@docs/git.md\n",
        "docs/git.md": "Rebase.\n",
        ".claude/rules/long.md": "Many words here.\n" * 1000,
        "big/AGENTS.md": "Other words here.\n" * 1000,
        "pkg/CLAUDE.md": "Run yarn workspace @acme/app dev. See @README\n@../docs/git.md\n@../CLAUDE.md\n",
        "pkg/README": "It is an app.\n",
        "ptr/CLAUDE.md": "@style.md\n",
        "ptr/style.md": "Tabs.\n",
    }
    for name, text in files.items():
        a.write(f"code/api/{name}", text)
    a.commit("code/api")
    a.write("code/api/.git/info/exclude", "*.local.md\n")
    a.write("code/api/CLAUDE.local.md", "Mine.\n@ptr/style.md\n")
    a.run("init", "--providers", THREE_AGENTS + ",copilot,qwen-code", "--yes", cwd="code/api")
    assert bodies(a, "code/api/.qwen/QWEN.local.md") == {"file/ptr/style.md": "Tabs.\n"}
    assert bodies(a, "code/api/AGENTS.md") == {"file/docs/git.md": "Rebase.\n", "rule/long": ""}
    assert bodies(a, "code/api/pkg/AGENTS.md") == {"file/pkg/README": "It is an app.\n"}
    assert "workspace \\@acme" in a.read("code/api/pkg/GEMINI.md")
    assert "workspace @acme" in a.read("code/api/pkg/AGENTS.md")
    a.replace("code/api/ptr/AGENTS.md", "Tabs.", "Spaces.")
    a.sync(cwd="code/api")
    assert (a.read("code/api/ptr/style.md"), a.read("code/api/ptr/CLAUDE.md")) == ("Spaces.\n", "@style.md\n")
    assert is_quiet(a, cwd="code/api")


def test_a_file_that_is_kept_apart_stays_loaded_where_a_mirror_ends_the_fallback_to_it(world):
    (a,) = world.devices("a")
    a.project()
    for name, text in {"CLAUDE.md": "One.\n", "GEMINI.md": "Other.\n", "pkg/CLAUDE.md": "Pkg.\n"}.items():
        a.write(f"code/api/{name}", text)
    a.commit("code/api")
    a.run("init", "--providers", "claude-code,gemini-cli,opencode", "--yes", cwd="code/api")
    assert a.read("code/api/pkg/AGENTS.md") == "Pkg.\n"
    assert bodies(a, "code/api/AGENTS.md") == {"file/CLAUDE.md": "One.\n"}
    a.run("resolve", "--all", "--keep", "both", cwd="code/api")
    assert a.read("code/api/AGENTS.md") == a.read("code/api/CLAUDE.md")
    assert sorted(a.read("code/api/AGENTS.md").split()) == ["One.", "Other."]


def test_an_import_that_arrives_puts_no_ignored_file_of_a_project_into_a_block(world):
    a, b = world.devices("ab")
    for device in (a, b):
        device.project()
        device.write("code/api/.gitignore", "CLAUDE.md\nAGENTS.md\nmine.txt\n")
        device.write("code/api/pkg/style.md", "Tabs.\n")
        device.write("code/api/pkg/mine.txt", f"Of {device.name}.\n")
        device.commit("code/api")
        device.setup(providers="claude-code,codex")
    a.write("code/api/pkg/CLAUDE.md", "Pkg.\n@style.md\n@mine.txt\n")
    for device in (a, b):
        device.run("init", "--providers", "claude-code,codex", "--yes", cwd="code/api")
    assert list(bodies(a, "code/api/pkg/AGENTS.md").values()) == ["Tabs.\n", "Of a.\n"]
    assert list(bodies(b, "code/api/pkg/AGENTS.md").values()) == ["Tabs.\n"]
