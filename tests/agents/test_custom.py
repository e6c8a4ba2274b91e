import pytest

from memsync.agents.custom import custom_provider
from memsync.errors import MemsyncError

TABLE = {"root": "~/.mine", "instructions": "RULES.md"}


def test_paths_and_dialects(tmp_path):
    table = TABLE | {
        "skills": "~/.agents/skills/",
        "servers": str(tmp_path / "elsewhere/config.toml"),
        "server_dialect": "codex",
        "server_key": "mcp.servers",
        "project_rules": ".\\.mine\\rules",
        "rule_dialect": "cursor",
    }
    provider = custom_provider("mine", table)
    roots = provider.roots(str(tmp_path), {}, "linux")
    assert [(row.kind, row.tier, row.path.format(**roots, project="P")) for row in provider.rows] == [
        ("instructions", "global", f"{tmp_path}/.mine/RULES.md"),
        ("skill", "global", f"{tmp_path}/.agents/skills"),
        ("server", "global", f"{tmp_path}/elsewhere/config.toml"),
        ("rule", "project", "P/.mine/rules"),
    ]
    _, _, server, rule = provider.rows
    assert (server.dialect, server.syntax, server.pointer) == ("codex", "toml", ("mcp", "servers"))
    assert rule.dialect == "cursor"
    assert not provider.installed(roots)
    (tmp_path / ".mine").mkdir()
    assert provider.installed(roots)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("instruction", "x"),
        ("skills", 1),
        ("skills", ""),
        ("skills", "~"),
        ("skills", "$HOME/skills"),
        ("skills", "{root}/skills"),
        ("programs", "mine"),
        ("programs", [1]),
        ("root", "relative"),
        ("rule_dialect", "vim"),
        ("server_dialect", "vim"),
        ("project_rules", "../rules"),
        ("project_rules", "/etc"),
    ],
)
def test_a_bad_key_is_named(key, value):
    with pytest.raises(MemsyncError, match=f"`providers.mine.{key}`"):
        custom_provider("mine", TABLE | {key: value})


@pytest.mark.parametrize(
    ("id", "table", "cause"),
    [("codex", TABLE, "built in"), ("a:b", TABLE, "an id"), ("mine", {"root": "~/.mine"}, "no place")],
)
def test_a_bad_table_is_refused(id, table, cause):
    with pytest.raises(MemsyncError, match=cause):
        custom_provider(id, table)
