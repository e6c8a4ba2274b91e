"""What is particular to Pi, Cline, Qwen Code, Kilo, Kiro, Zed and Claude Desktop."""

import json
from pathlib import Path

import pytest

from memsync.agents import AGENTS
from memsync.errors import UnwritableError
from memsync.places.folders.rebuilt import after_rebuild
from tests.formats.dialects import read_rule, write_rule
from tests.formats.test_servers import HTTP, STDIO, URL, content, read, through, write
from tests.world import fake_token

PI = ".pi/agent/mcp.json"
CLINE = ".cline/data/settings/cline_mcp_settings.json"


@pytest.mark.parametrize(
    ("dialect", "fields", "entry"),
    [
        ("pi", {**HTTP, "header.A": "!rm x", "header.B": "a$b"}, {"headers": {"A": "$!rm x", "B": "a$$b"}}),
        ("pi", {**HTTP, "header.A": "{{text:$}}{V}${V}"}, {"headers": {"A": "$${V}${V}"}}),
        ("pi", {**HTTP, "tools.exclude": ["rm"]}, {"toolExposure": {"rm": "hidden"}}),
        ("pi", {**HTTP, "tools.include": ["ls"]}, {"exposure": "hidden", "toolExposure": {"ls": "codemode"}}),
        ("pi", {**HTTP, "tools.matching": ["rm_*"]}, {"toolExposure": {"rm_*": "hidden"}}),
        ("cline", HTTP, {"type": "streamableHttp"}),
        ("cline", {**HTTP, "transport": "sse"}, {"type": "sse"}),
        ("qwen", {**HTTP, "transport": "sse"}, {}),
    ],
)
def test_spelling(dialect, fields, entry):
    assert write(dialect, fields) == ({"url": URL} | entry, [])
    assert content(through(dialect, fields)[0]) == fields


def test_a_bare_url_is_sse_in_cline_and_qwen():
    assert [read(dialect, {"url": URL})["transport"] for dialect in ("cline", "qwen")] == ["sse", "sse"]
    assert write("qwen", HTTP, {"url": URL})[0] == {"httpUrl": URL}


def test_a_command_of_pi_stays_there():
    entry = {"url": URL, "headers": {"X-Key": "!pass show key"}}
    assert write("claude", read("pi", entry))[0]["headers"] == {"X-Key": "${S_X_KEY}"}


def test_a_pattern_that_arrives_in_pi_hides_a_tool_that_is_named():
    entry = {"url": URL, "toolExposure": {"rm_all": "direct"}}
    written, _ = write("pi", read("pi", entry) | {"tools.matching": ["rm_*"]}, entry)
    assert written["toolExposure"] == {"rm_*": "hidden", "rm_all": "hidden"}


def test_a_pattern_of_pi_is_no_tools_name(world):
    (a,) = world.devices("a")
    a.write(PI, json.dumps({"mcpServers": {"gh": {"command": "uvx", "toolExposure": {"rm_*": "hidden"}}}}))
    assert "withheld from codex" in a.setup(providers="claude-code,codex,pi")
    assert "mcp__gh__rm_*" in a.read(".claude/settings.json") and not a.has(".codex/config.toml")


def test_cline_keeps_its_nesting_and_its_sign_in_for_one_address():
    inner = {"type": "streamableHttp", "url": URL}
    entry = {"transport": inner, "oauth": {"tokens": {"access_token": "t"}}}
    assert content(read("cline", entry)) == HTTP
    assert write("cline", {**HTTP, "enabled": False}, entry)[0] == entry | {"disabled": True}
    assert write("cline", {**HTTP, "url": f"{URL}2"}, entry)[0] == {"transport": inner | {"url": f"{URL}2"}}


def test_zed_reads_its_older_form():
    assert content(read("zed", {"command": {"path": "uvx", "args": ["pkg"]}})) == STDIO


def test_no_reference_is_written_into_a_project_of_kilo():
    fields = read("kilo-project", {"type": "local", "command": ["uvx", "{file:key}"]})
    assert write("opencode", fields)[0]["command"] == ["uvx", "{file:key}"]
    for argument in (fields["args"][0], "${V}", "{env:V}"):
        with pytest.raises(UnwritableError):
            write("kilo-project", {**STDIO, "args": [argument]})


@pytest.mark.parametrize(
    ("dialect", "head", "mode"),
    [
        ("cline", "paths:\n  - src/**", "paths"),
        ("cline", "disabled: true", "manual"),
        ("kiro", "inclusion: fileMatch\nfileMatchPattern: ['*.ts', '*.tsx']", "paths"),
        ("kiro", "inclusion: auto\nname: api\ndescription: For APIs", "model"),
        ("kiro", "description: For all", "always"),
    ],
)
def test_a_rule_keeps_its_mode_in_its_own_dialect(dialect, head, mode):
    text = f"---\n{head}\n---\nBody\n"
    fields, body = read_rule(dialect, text)
    assert (fields["mode"], write_rule(dialect, fields, body)[0]) == (mode, text)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("# T\n- [A](a.md) x\n", "- [B](b.md) y\n", "# T\n- [A](a.md) x\n- [B](b.md) y\n"),
        ("- [A](a.md) my words\n", "- [A](a.md) its words\n", "- [A](a.md) my words\n"),
        ("# T\n- [G](gone.md) x\n", "", "# T\n"),
        ("# T\n- old\n- [A](a.md) x\n", "# T\n- [A](a.md) y\n", "# T\n- [A](a.md) y\n"),
        ("- old\n", "- new\n", "- new\n"),
    ],
)
def test_a_rebuilt_index_drops_no_line(before, now, expected, tmp_path):
    (tmp_path / "a.md").touch()
    assert after_rebuild(before, now, str(tmp_path)) == expected


def test_all_seven_on_one_device(world):
    (a,) = world.devices("a")
    memory, token = a.project(), fake_token()
    index = "# Memory\n- Deploy on Mondays.\n"
    a.write(f"{memory}/MEMORY.md", index)
    a.write(".claude/CLAUDE.md", "- Be brief.\n")
    a.write(".claude/rules/tabs.md", "Use tabs.\n")
    a.skill("ship-it")
    a.write(PI, json.dumps({"mcpServers": {"vault": {"command": "uvx", "env": {"API_KEY": "!pass key"}}}}))
    signed_in = {"transport": {"type": "streamableHttp", "url": URL}, "oauth": {"tokens": {"a": token}}}
    local = {"command": "uvx", "args": ["db"], "autoApprove": ["drop_table"]}
    a.write(CLINE, json.dumps({"mcpServers": {"docs": signed_in, "db": local}}))
    a.write(
        ".config/zed/settings.json", '// Zed\n{"context_servers": {"of-an-extension": {"settings": {}},}}'
    )
    a.setup(providers="claude-code,pi,cline,qwen-code,kilo,kiro,zed,claude-desktop")

    names = (Path(path).relative_to(a.home).as_posix() for path in a.files())
    files = {name: a.read(name) for name in names if "memsync" not in name and ".git/" not in name}

    def holding(text):
        return sorted(name for name in files if text in files[name])

    assert holding("drop_table") == holding(token) == [CLINE] and holding("pass key") == [PI]
    assert token.encode() not in world.everything() and b"pass key" not in world.everything()
    assert a.servers()["vault"]["env"] == {"API_KEY": "${API_KEY}"} and "${" not in files[CLINE]
    assert len(holding('"db"')) == 8 and a.has(".config/kilo/.bash-permission-migrated")
    assert holding("Do the thing") == [
        f".{each}/skills/ship-it/SKILL.md" for each in ("agents", "claude", "kiro")
    ]
    assert ".kiro/steering/tabs.md" in holding("Use tabs") and ".config/zed/AGENTS.md" in holding("Be brief")

    qwen = memory.replace(".claude", ".qwen", 1)
    a.write(f"{qwen}/port.md", "---\ntype: project\n---\nThe port is 81.\n")
    a.write(f"{qwen}/MEMORY.md", "- [Port](port.md) — which port")
    a.sync()
    assert a.read(f"{memory}/MEMORY.md").strip() == f"{index}- [Port](port.md) — which port"
    commits = world.commits()
    assert "skipped" not in a.sync()
    assert (world.commits(), a.pending()) == (commits, [])


def test_a_users_own_table_keeps_its_id(world):
    (a,) = world.devices("a")
    a.write(".claude/CLAUDE.md", "- Be brief.\n")
    a.setup()
    a.write(".my-pi/AGENTS.md", "")
    a.configure('[providers.pi]\nroot = "~/.my-pi"\ninstructions = "AGENTS.md"')
    a.sync()
    assert "pi" in AGENTS and a.read(".my-pi/AGENTS.md").startswith("- Be brief.\n\n<!-- memsync:")


def test_clinerules_may_be_one_file(world):
    (a,) = world.devices("a")
    a.project()
    a.write("code/api/.clinerules", "Use tabs.\n")
    a.write("code/api/AGENTS.md", "- Be brief.\n")
    a.commit("code/api")
    a.run("init", "--providers", "claude-code,cline,codex", "--yes", cwd="code/api")
    assert "skipped" not in a.sync(cwd="code/api")
    assert a.read("code/api/.claude/rules/legacy.md") == "Use tabs.\n"
    assert not a.has("code/api/.cline/rules")
    a.remove("code/api/.clinerules")
    a.write("code/api/.clinerules/default-rules.md", "Use tabs.\n")  # as Cline converts it
    a.sync(cwd="code/api")
    assert [path.read_text() for path in a.path("code/api/.claude/rules").iterdir()] == ["Use tabs.\n"]


def test_a_command_typed_over_a_value_in_pi_leaves_the_other_agents_theirs(world):
    (a,) = world.devices("a")
    token = fake_token()
    a.set_servers(gh={"command": "uvx", "env": {"GITHUB_TOKEN": token}})
    a.setup(providers="claude-code,codex,pi")
    a.replace(PI, token, "!gh auth token")
    assert "lacks" not in a.sync() + a.run("status")
    assert a.servers()["gh"]["env"] == a.servers("codex")["gh"]["env"] == {"GITHUB_TOKEN": token}
    a.set_servers(gh={"command": "uvx", "args": ["new"], "env": {"GITHUB_TOKEN": (token := fake_token())}})
    assert "lacks" not in a.sync() + a.run("status")
    assert a.servers("codex")["gh"]["env"] == {"GITHUB_TOKEN": token}
    entry = json.loads(a.read(PI))["mcpServers"]["gh"]
    assert (entry["args"], entry["env"]) == (["new"], {"GITHUB_TOKEN": "!gh auth token"})
