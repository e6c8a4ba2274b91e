"""The files beside the settings, and plugins."""

import json
import os

import pytest

RULES, KEYS = ".codex/rules/default.rules", ".claude/keybindings.json"
FORBID, STATUS = 'prefix_rule(["rm"], "forbidden")\n', 'prefix_rule(["git", "status"])\n'
FILES = {
    KEYS: '{"bindings": [{"context": "Chat", "bindings": {"ctrl+e": "chat:externalEditor"}}]}',
    ".claude/output-styles/terse.md": "---\r\nname: Terse\r\n---\r\nSay little.",
    ".claude/themes/dusk.json": '{"base": "dark"}\n',
    ".codex/themes/dusk.tmTheme": "<plist/>\n",
    RULES: FORBID,
    ".gemini/keybindings.json": '[\n  // mine\n  {"command": "edit.clear", "key": "cmd+l"}\n]\n',
    ".gemini/policies/mine.toml": '[[rule]]\ntoolName = "web_fetch"\ndecision = "deny"\npriority = 1\n',
    ".config/opencode/plugins/notify.js": "export const Notify = async () => ({})\n",
    ".pi/agent/extensions/plan/index.ts": "export default () => {}\n",
}
AGENTS = "claude-code,codex,gemini-cli,opencode,pi"


def test_they_travel_and_nothing_invalid_or_wider_is_written_unasked(world):
    a, b = world.devices("ab")
    for name, text in FILES.items():
        a.write(name, text)
    a.write(".claude/themes/broken.json", "{")
    a.write(".pi/agent/extensions/plan/node_modules/x/index.js", "narwhal\n")
    b.write(KEYS, own := '{"bindings": []}')
    a.setup(providers=AGENTS)
    assert "broken.json (claude-code) is not written" in b.setup(providers=AGENTS)
    assert {name: b.read(name) for name in FILES} == FILES | {KEYS: own}
    assert not b.has(".claude/themes/broken.json") and not b.has(".gemini/theme.json")
    assert b"narwhal" not in world.everything()
    b.run("resolve", "--keep", "theirs", "--all")
    assert b.read(KEYS) == FILES[KEYS]

    a.append(RULES, STATUS)
    a.write(".codex/rules/wide.rules", 'prefix_rule(["bash"])\n')
    a.write(KEYS, '{"bindings": 1}')
    a.remove(".gemini/policies/mine.toml")
    a.run("approve")
    b.sync()
    assert "blanket rule allow `bash`" in b.sync() and len(b.pending()) == 2
    assert b.read(RULES) == FORBID + STATUS and b.read(KEYS) == FILES[KEYS]
    assert b.has(".gemini/policies/mine.toml") and not b.has(".codex/rules/wide.rules")
    b.run("approve", "wide.rules")
    b.run("reject", "mine.toml")
    b.sync()
    assert b.has(".gemini/policies/mine.toml") and b.has(".codex/rules/wide.rules") and not b.pending()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_extensions_travel_as_declarations_and_only_the_command_installs(world):
    a, b = world.devices("ab")
    notes = {
        "good": {"type": "git", "source": "https://git.example.invalid/x.git;$(id)", "ref": "v1"},
        "option": {"type": "git", "source": "--help"},
        "folder": {"type": "local", "source": "/narwhal"},
        "off": {"type": "git", "source": "https://git.example.invalid/narwhal.git"},
    }
    for name, note in notes.items():
        a.write(f".gemini/extensions/{name}/.gemini-extension-install.json", json.dumps(note))
        a.write(f".gemini/extensions/{name}/GEMINI.md", "narwhal\n")
    a.write(
        ".gemini/extensions/extension-enablement.json", json.dumps({"off": {"overrides": [f"!{a.home}/*"]}})
    )
    b.write("bin/gemini", '#!/bin/sh\nprintf "%s\\n" "$@" >> "$HOME/ran"\n', 0o755)
    b.environment["PATH"] = f"{b.path('bin')}{os.pathsep}{os.environ['PATH']}"
    a.setup(providers="gemini-cli")
    assert "memsync plugins install" in b.setup(providers="gemini-cli")
    assert not b.has("ran") and not b.has(".gemini/extensions") and b"narwhal" not in world.everything()
    assert "option is not installed" in b.run("plugins", "install", code=1)
    ran = ["extensions", "install", notes["good"]["source"], "--ref=v1", "--consent", "--skip-settings"]
    assert b.read("ran").splitlines() == ran
    a.remove(".gemini/extensions/option")
    world.sync()
    assert [each["name"] for each in b.json("plugins")["missing"]] == ["good"]


def test_rules_are_joined_and_merged_and_name_each_devices_home(world):
    a, b = world.devices("ab")

    def rule(*words):
        return f'prefix_rule(pattern={json.dumps(words)}, decision="allow")\n'

    a.write(RULES, STATUS + rule(f"{a.home}/bin/x") + rule("cat", f"{b.home}/literal", "{{home}}"))
    b.write(RULES, rule("ls") + STATUS)
    a.setup(providers="codex")
    b.setup(providers="codex")
    b.run("resolve", "--keep", "both", "--all")
    a.sync()
    a.append(RULES, rule("make") + rule("tsc"))
    b.append(RULES, rule("go", f"{b.home}/y") + rule("make"))
    world.sync()
    for each in (a, b):
        expected = STATUS + rule(f"{each.home}/bin/x") + rule("cat", f"{b.home}/literal", "{{home}}")
        expected += rule("ls") + rule("make") + rule("tsc") + rule("go", f"{each.home}/y")
        assert each.read(RULES) == expected and not each.pending()


@pytest.mark.posix
def test_no_installer_is_run_from_the_working_folder(world):
    a, b = world.devices("ab")
    note = {"type": "git", "source": "https://git.example.invalid/x.git"}
    a.write(".gemini/extensions/x/.gemini-extension-install.json", json.dumps(note))
    a.setup(providers="gemini-cli")
    b.setup(providers="gemini-cli")
    b.write("gemini", '#!/bin/sh\ntouch "$HOME/ran"\n', 0o755)
    b.environment["PATH"] = f".{os.pathsep}{os.environ['PATH']}"  # as Windows searches anyway
    assert "`gemini` is not on the PATH" in b.run("plugins", "install", code=1) and not b.has("ran")
