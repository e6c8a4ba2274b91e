"""Taking over memento's config."""

import tomllib

import pytest

from memsync.commands.former.memento import Memento
from memsync.errors import MemsyncError

CONFIG = """\
default_scope = "cross-cli"
default_resources = [ "memory", "skill" ]
[resources.skill]
enabled = true
include = [ "SKILL.md", "scripts/**", "assets/**", "references/**" ]
exclude = [ "node_modules/**", ".*/**", "**/*.log", "scratch-*", "*.bak" ]
[resources.mcp]
redact_output = true
project_secret_policy = "env"
[providers.claude-code]
enabled = true
auto = true
include_orphan = false
[providers.codex]
enabled = true
[providers.cursor]
enabled = true
  [providers.cursor.resources.memory]
  enabled = true
  write = false
[providers.gemini-cli]
enabled = false
[mapping]
"rule:api" = [ "cursor:.cursor/rules/backend.mdc" ]
[exclude]
paths = [ "**/private/**", "[draft].md", '**\\hr\\*', "**/.claude/**/team/**/pay.md" ]
"""


def test_init_mirrors_nothing_that_memento_left_out(world):
    (a,) = world.devices("a")
    a.git("", "init", "-q", "p")
    a.write("p/.memento/config.toml", CONFIG)
    a.write("p/CLAUDE.md", "- one\n")
    a.write("p/.mcp.json", '{"mcpServers": {"db": {"command": "db"}}}')
    for name in ("open", "private/salaries", "hr/salaries", "team/pay", "[draft]"):
        a.write(f"p/.claude/rules/{name}.md", f"- the {name} rule\n")
    for name in ("deploy", "scratch-1"):
        a.write(a.skill(name, root="p/.claude/skills") + "/old.bak", "old\n")
    a.commit("p")
    said = a.run("init", cwd="p")
    assert "no counterpart: default_scope, resources.mcp.project_secret_policy." in said
    config = tomllib.loads(a.read("p/.memsync/config.toml"))
    assert config["providers"] == ["claude-code", "codex", "cursor"]
    assert config["mapping"] == {"rule:api": ["cursor:.cursor/rules/backend.mdc"]}
    mirror = a.read("p/AGENTS.md")
    assert "rule/open" in mirror and not any(each in mirror for each in ("salaries", "pay", "draft"))
    assert [each.name for each in a.path("p/.agents/skills").rglob("*")] == ["deploy", "SKILL.md"]
    assert not any(a.has(f"p/{name}") for name in ("GEMINI.md", ".codex/config.toml", ".cursor/rules"))


def test_the_first_setup_publishes_nothing_that_memento_left_out(world):
    (a,) = world.devices("a")
    a.write(".memento/config.toml", '[exclude]\npaths = ["**/work-*.md"]\n')
    for name in ("work-pay", "style"):
        a.write(f".claude/rules/{name}.md", f"- the {name} rule\n")
    assert ".memento" in a.setup()
    assert b"style rule" in world.everything() and b"work-pay" not in world.everything()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "plain").write_bytes(CONFIG.encode())
    (tmp_path / "saved").write_bytes(CONFIG.rstrip().replace("\n", "\r\n").encode(encoding))
    assert Memento(str(tmp_path / "saved")).limits() == Memento(str(tmp_path / "plain")).limits()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[exclude\n", "not valid TOML"), ('exclude.paths = "x"', "`exclude.paths` must be a list")],
)
def test_a_broken_file_is_not_taken_for_an_empty_one(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    with pytest.raises(MemsyncError, match=cause):
        Memento(str(tmp_path / "config")).limits()
