"""A value that this device's version of an agent would reject waits until the agent is updated."""

import json
import os

import pytest

from memsync.agents.settings.tables import TABLES
from memsync.agents.settings.versions import INSTALLS
from tests.situations.test_settings import CODEX, change, group, read
from tests.situations.test_together import is_idle
from tests.world import needs_posix

BARE = {"PATH": os.defpath}


def install(device, package, program, version, prefix="tools"):
    """As npm does, in a prefix that only the shell's PATH names."""
    needs_posix("programs without an extension")
    folder = f"{prefix}/lib/node_modules/{package}"
    device.write(f"{folder}/package.json", json.dumps({"name": package, "version": version}))
    if not device.has(f"{prefix}/bin/{program}"):
        device.write(f"{folder}/bin/cli.js", "", mode=0o755)
        device.path(f"{prefix}/bin").mkdir()
        device.path(f"{prefix}/bin/{program}").symlink_to(device.path(f"{folder}/bin/cli.js"))
    device.environment["PATH"] = f"{device.path(prefix) / 'bin'}:{os.defpath}"


def test_a_newer_value_waits_for_the_update_and_is_no_removal(world):
    a, b = world.devices("ab")
    change(a, model="opus", permissions={"defaultMode": "plan"})
    install(b, "@anthropic-ai/claude-code", "claude", "2.0.77")
    a.setup(), b.setup()
    before, hooks = read(b), {"Stop": [group("echo a")], "PostCompact": [group("echo b")]}
    change(a, permissions={"defaultMode": "auto"}, hooks=hooks)
    a.sync()
    commits = world.commits()
    b.sync(env=BARE)
    assert read(b) == before | {"hooks": {"Stop": hooks["Stop"]}} and not b.pending()
    told = [each for each in b.told().splitlines() if "Claude Code 2.1.90" in each]
    assert len(told) == 2 and all("has 2.0.77" in each for each in told)
    assert is_idle(b) and world.commits() == commits

    install(b, "@anthropic-ai/claude-code", "claude", "2.1.100")
    b.sync(env=BARE)
    assert read(b)["hooks"] == hooks and read(b)["permissions"] == {"defaultMode": "plan"}
    b.run("approve")
    assert read(b) == read(a) and "2.1.90" not in b.told() and world.commits() == commits


def test_a_program_that_hides_its_version_gets_the_rest_until_a_start_shows_it(world):
    def start(version, day):
        meta = {"type": "session_meta", "payload": {"cli_version": version}}
        name = f".codex/sessions/2027/01/{day}/rollout-{day}.jsonl"
        b.write(name, json.dumps(meta, separators=(",", ":")) + "\n")
        b.sync()

    needs_posix("programs without an extension")
    a, b = world.devices("ab")
    a.write(CODEX, 'model = "quince"\nmodel_reasoning_effort = "max"\n')
    b.write(".local/bin/codex", "", mode=0o755)
    b.environment |= BARE
    a.setup(providers="codex"), b.setup(providers="codex")
    assert read(b, CODEX) == {"model": "quince"} and "its next start" in b.told()
    start("0.79.0", "01")
    assert read(b, CODEX) == {"model": "quince"} and "has 0.79.0" in b.told()
    start("0.150.0-alpha.1", "02")
    assert read(b, CODEX) == read(a, CODEX)


def test_the_program_that_the_shell_runs_counts_and_not_one_that_is_left_over(world):
    a, b = world.devices("ab")
    change(a, hooks={"PostCompact": [group("echo b")]})
    install(b, "@anthropic-ai/claude-code", "claude", "2.0.77", ".npm-global")
    a.setup(), b.setup(), b.sync()
    assert is_idle(b) and "has 2.0.77" in b.told()
    install(b, "@anthropic-ai/claude-code", "claude", "2.1.100")
    b.sync()
    assert read(b) == read(a)
    change(a, hooks={"StopFailure": [group("echo c")]})
    a.sync(), b.sync(env=BARE)
    assert read(b) == read(a)


def test_a_start_shows_in_a_file_or_folder_that_is_there_already(world):
    session = '{{"sessionId":"6a1d-b3","version":"{}","toolUseResult":{{"version":"18.2.0"}}}}\n'.format
    started = "message=created slug=proud-nebula version={}\nservice=bun pkg=x version=9.0.0\n".format
    log, config = ".local/share/opencode/log/opencode.log", ".config/opencode/opencode.json"
    a, b = world.devices("ab")
    change(a, hooks={"ConfigChange": [group("echo a")], "PostCompact": [group("echo b")]})
    a.write(config, '{"lsp": true}')
    b.write(log, started("1.1.11"))
    b.write(".claude/projects/one/a.jsonl", session("2.0.77"))
    b.write(".claude/projects/two/b.jsonl", session("2.0.77") + session("2.1.64"))  # resumed
    b.write(".claude/projects/two/c.jsonl", '{"type":"summary"}\n')
    for age, name in enumerate(("two/c", "two/b", "one/a"), 1):
        os.utime(b.path(f".claude/projects/{name}.jsonl"), (1e9 - age, 1e9 - age))
    b.environment |= BARE
    a.setup(providers="claude-code,opencode"), b.setup(providers="claude-code,opencode"), b.sync()
    assert list(read(b)["hooks"]) == ["ConfigChange"] and "has 1.1.11" in b.told()

    b.append(log, "\n" * 3_000_000 + started("1.19.5"))
    b.sync()
    assert read(b, config)["lsp"] is True
    b.sync()
    b.write(".claude/projects/one/d.jsonl", session("2.1.358"))
    b.sync()
    assert read(b) == read(a)


@pytest.mark.parametrize(
    ("agent", "path", "version"),
    [
        ("claude-code", ".local/share/claude/versions/2.1.7", "2.1.7"),
        ("claude-code", "Caskroom/claude-code/2.1.7/claude", "2.1.7"),
        ("claude-code", ".nvm/versions/node/v22.1.0/bin/claude", ""),
        ("codex", ".codex/packages/standalone/releases/0.137.0-x86_64/bin/codex", "0.137.0"),
        ("opencode", "store/abc-opencode-1.2.3/bin/opencode", "1.2.3"),
    ],
)
def test_an_installers_folder_tells_the_version(tmp_path, agent, path, version):
    (tmp_path / "package.json").write_text('{"name": "another", "version": "9.9.9"}')
    assert INSTALLS[agent].of_program(str(tmp_path / path), []) == version


@pytest.mark.parametrize(
    ("table", "key", "ordinary", "newer"),
    [
        ("claude-code", "permissions.allow", "Bash(echo 'a' \"b\":*)", "Bash(echo it's)"),
        ("claude-code", "permissions.deny", "Bash(git * main)", "Bash(git:* main)"),
        ("claude-code", "permissions.deny", "Read(**/a*b)", "Read(a*b)"),
        ("claude-code", "permissions.deny", "mcp__db__*", "mcp__db__a(x)"),
        ("claude-code", "permissions.ask", "WebFetch(domain:x.org)", "WebFetch(https://x.org)"),
        ("claude-code", "hooks.Stop", {"type": "command", "command": '"type":"http"'}, {"type": "http"}),
        (
            "claude-code",
            "extraKnownMarketplaces.x",
            *({"source": {"source": "git", "url": each}} for each in ("git@x:y.git", "https://x/y")),
        ),
        ("codex:profile", "model_reasoning_effort", "xhigh", "max"),
        ("codex", "tui.keymap", {"global": {"copy": "f12"}}, {"global": {"copy": "f13"}}),
        ("opencode", "lsp", False, True),
    ],
)
def test_only_the_newer_value_needs_a_version(table, key, ordinary, newer):
    needed = [TABLES[table].since(tuple(key.split(".")), each) for each in (ordinary, newer)]
    assert not needed[0] and needed[1]
