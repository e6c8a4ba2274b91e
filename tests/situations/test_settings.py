"""The agents' settings reach other devices key by key, and nothing gets looser on the way."""

import codecs
import json
import tomllib

from tests.redact.cases import draw
from tests.terminal import converse
from tests.world import fake_token

CLAUDE, CODEX, OPENCODE = ".claude/settings.json", ".codex/config.toml", ".config/opencode/opencode.json"


def read(device, name=CLAUDE):
    return (tomllib if name.endswith(".toml") else json).loads(device.read(name).lstrip("\ufeff"))


def change(device, name=CLAUDE, **keys):
    merged = (read(device, name) if device.has(name) else {}) | keys
    device.write(name, json.dumps({key: each for key, each in merged.items() if each is not None}, indent=2))


def group(*commands, **more):
    return more | {"hooks": [{"type": "command", "command": each} for each in commands]}


def waiting(device):
    return sorted(each["summary"].split()[1] for each in device.pending())


def test_an_empty_home_gets_the_settings_and_their_scripts_and_nothing_that_stays(world):
    a, b = world.devices("ab")
    token = fake_token()

    def travelling(device):
        guard = f"python3 {device.home}/.claude/hooks/guard.py >> ~/.claude/hook.log"
        return {
            "model": "opus",
            "env": {"DISABLE_TELEMETRY": "1"},
            "permissions": {"deny": ["WebSearch", f"Read(/{device.home}/private/**)", "Bash(rm -rf *)"]},
            "hooks": {"PreToolUse": [group(guard, "echo b", matcher="Bash"), group("echo a")]},
            "statusLine": {"type": "command", "command": "~/.claude/status.sh"},
            "enabledPlugins": {"demo@my.market": True},
        }

    settings = travelling(a) | {"someNewKey": "quince", "apiKeyHelper": "quince", "tui": "quince"}
    settings["env"] |= {"GH_TOKEN": token, "HTTPS_PROXY": "http://quince.invalid"}
    settings["permissions"] |= {"defaultMode": "bypassPermissions", "allow": [f"Bash(GH_TOKEN={token} gh)"]}
    change(a, **settings)
    a.write(".claude/hooks/guard.py", "import shared\n")
    a.write(".claude/hooks/shared.py", "RULES = []\n")
    a.write(".claude/hook.log", "quince\n")
    a.write(".claude/status.sh", "#!/bin/sh\necho hi\n", 0o755)
    assert "sync too, with permissions" in a.setup(extras=True)
    assert "it lacks the secret GH_TOKEN" in b.setup()
    assert read(b) == travelling(b)
    assert b.has(".claude/hooks/shared.py") and b.path(".claude/status.sh").stat().st_mode & 0o100
    assert not any(word.encode() in world.everything() for word in (token, "quince", "bypass", str(a.home)))
    b.run("secrets", "set", "GH_TOKEN", stdin=(own := fake_token()))
    assert read(b)["env"]["GH_TOKEN"] == own
    commits, files = world.commits(), (a.files(), b.files())
    world.sync()
    assert (world.commits(), (a.files(), b.files())) == (commits, files)


def test_a_variable_whose_secret_is_a_number_is_masked(world):
    a, b = world.devices("ab")
    numbers = [int("4" + draw("<d8>", seed)) for seed in range(3)]
    plain = {"MAX_THINKING_TOKENS": 31999, "API_TIMEOUT_MS": 3600000}
    change(a, env=plain | {"DB_PASSWORD": numbers[0]})
    a.setup()
    assert "it lacks the secret DB_PASSWORD" in b.setup()
    assert read(b) == {"env": plain}
    for device, number in zip((b, a), numbers[1:], strict=True):
        change(device, env=plain | {"DB_PASSWORD": number})
        world.sync()
    assert [read(each)["env"]["DB_PASSWORD"] for each in (b, a)] == numbers[1:]
    assert not any(str(each).encode() in world.everything() for each in numbers)
    commits, files = world.commits(), (a.files(), b.files())
    world.sync()
    assert (world.commits(), (a.files(), b.files())) == (commits, files)


def test_sets_merge_and_what_loosens_waits_on_each_device(world):
    a, b = world.devices("ab")
    change(a, permissions={"allow": ["Bash(ls)"], "deny": ["WebFetch", "Bash(rm *)", "Edit"]})
    a.setup(), b.setup()
    change(a, permissions={"allow": ["Bash(ls)", "Bash(*)", "Bash(make)"], "deny": ["Edit"]})
    change(b, permissions=read(b)["permissions"] | {"allow": ["Bash(ls)", "Bash(pwd)", "Bash(make)"]})
    world.sync()
    allowed = ["Bash(ls)", "Bash(pwd)", "Bash(make)"]
    assert read(b) == {"permissions": {"allow": allowed, "deny": ["WebFetch", "Bash(rm *)", "Edit"]}}
    assert sorted(read(a)["permissions"]["allow"]) == sorted([*allowed, "Bash(*)"])
    assert len(b.pending()) == 3
    b.run("reject", "setting/claude-code/permissions.deny/Bash(rm *)")
    b.run("approve", "--all")
    world.sync()
    assert read(b) == {"permissions": {"allow": [*allowed, "Bash(*)"], "deny": ["Bash(rm *)", "Edit"]}}
    assert not b.pending() and read(a)["permissions"]["deny"] == ["Edit"]


def test_at_first_sight_a_device_keeps_its_own_values_and_every_other_byte(world):
    a, b = world.devices("ab")
    change(a, model="sonnet", theme="dark", verbose=True)
    a.setup()
    change(a, model="opus")  # so that b's is a value which the item once had
    a.sync()
    text = '{\r\n\t"theme":"light",\r\n\t"mine": [1,  2],\r\n\t"model": "sonnet"\r\n}'
    b.write(CLAUDE, codecs.BOM_UTF8 + text.encode())
    b.setup()
    text = "\ufeff" + text.replace('"sonnet"', '"sonnet",\r\n\t"verbose": true')
    assert b.read(CLAUDE) == text
    assert len(b.pending()) == 2
    b.run("resolve", f"~/{CLAUDE}", "--all", "--keep", "theirs")
    assert b.read(CLAUDE) == text.replace("sonnet", "opus").replace("light", "dark")


def test_a_hook_waits_for_its_script_and_never_fetches_one(world):
    a, b = world.devices("ab")
    change(a, hooks={"Stop": [group("echo old")]})
    b.write(".claude/mine.sh", "echo quince\n")
    a.setup(), b.setup()
    a.write("bin/new.py", "print()\n")
    change(a, hooks={"Stop": [group("python3 ~/bin/new.py")], "SessionEnd": [group("sh ~/.claude/mine.sh")]})
    world.sync()
    assert read(b)["hooks"] == {"Stop": [group("echo old")], "SessionEnd": [group("sh ~/.claude/mine.sh")]}
    b.run("approve", "--all")
    assert read(b) == read(a) and b.has("bin/new.py")
    world.sync()
    assert b"quince" not in world.everything()


def test_codex_and_opencode_keep_positions_and_order(world):
    a, b = world.devices("ab")
    hooks, providers = ".codex/hooks.json", "codex,opencode"
    provider = '[model_providers.mine]\nname = "Mine"\nenv_key = "MINE_API_KEY"\n'
    a.write(CODEX, f'model_provider = "mine"\napproval_policy = "never"\n{provider}')
    a.write(".codex/fast.config.toml", 'model = "small"\n')
    change(a, hooks, hooks={"Stop": [group("echo 1"), group("echo 2")]})
    change(a, OPENCODE, permission={"read": "allow", "*": "ask", "bash": {"rm *": "deny", "git *": "ask"}})
    b.write(CODEX, "# mine\n")
    a.setup(providers=providers), b.setup(providers=providers, extras=True)
    assert read(b, CODEX) == tomllib.loads(f'model_provider = "mine"\n{provider}')
    assert b.read(".codex/fast.config.toml") == 'model = "small"\n'
    assert json.dumps(read(b, OPENCODE)) == json.dumps(read(a, OPENCODE))
    change(a, hooks, hooks={"Stop": [group("echo 2")]})
    change(a, OPENCODE, permission={"read": "allow", "bash": {"rm *": "deny", "git *": "ask"}, "*": "ask"})
    a.remove(".codex/fast.config.toml")
    world.sync()
    *theirs, ours = read(b, hooks)["hooks"]["Stop"]
    assert theirs == [group(), group("echo 2")] and "hook turn-end" in str(ours)
    assert not read(b, ".codex/fast.config.toml") and not a.has(".codex/fast.config.toml")
    assert waiting(b) == ["opencode/permission"]  # only the order has changed, and it undoes the deny
    b.run("approve")
    assert json.dumps(read(b, OPENCODE)) == json.dumps(read(a, OPENCODE))


def test_a_projects_ignored_settings_follow_it_and_tracked_ones_do_not(world):
    a, b = world.devices("ab")
    local = ".claude/settings.local.json"
    for device, folder in ((a, "code/api"), (b, "src/api")):
        device.project(folder)
        device.project("theirs", "git@git.example.invalid:stranger/theirs.git")
    change(a, f"code/api/{local}", permissions={"allow": [f"Bash({a.path('code/api')}/run)"]})
    a.write("tool.sh", "echo quince\n")
    change(a, f"theirs/{local}", hooks={"Stop": [group("sh ~/tool.sh")]})
    a.git("theirs", "add", "-f", local)
    a.commit("theirs")
    a.setup(), b.setup()
    assert read(b, f"src/api/{local}") == {"permissions": {"allow": [f"Bash({b.path('src/api')}/run)"]}}
    assert not b.git("src/api", "status", "--porcelain") and not b.has(f"theirs/{local}")
    assert b"quince" not in world.everything()


def test_nothing_comes_from_a_guest_or_an_untrusted_device_and_the_switch_stops_it(world):
    a, guest, stranger = world.devices(["a", "guest", "stranger"])
    change(a, model="opus")
    a.setup()
    token = a.run("devices", "invite", "ci").strip()
    change(guest, theme="dark")
    guest.setup(trusted=False, env={"MEMSYNC_INVITE": token})
    change(stranger, verbose=True)
    stranger.setup(trusted=False)
    a.sync()
    assert read(a) == {"model": "opus"} and read(guest) == {"theme": "dark", "model": "opus"}
    a.configure("[resources]\nsettings = false")
    change(a, model="quince")
    a.run("devices", "trust", stranger.id)
    assert read(a) == {"model": "quince"} and b"quince" not in world.everything()


def test_one_answer_settles_all_that_differ_after_setup(world):
    a, b = world.devices("ab")
    change(a, model="opus", theme="dark")
    change(b, model="haiku", theme="light")
    a.setup()
    arguments = ["setup", world.remote, "--providers", "claude-code", "--no-hooks", "--no-skill"]
    assert converse(b, arguments, [("[y/N]", "n"), ("Go ahead?", "y")])[0] == 0
    assert read(b)["model"] == "haiku"
    assert converse(b, ["resolve"], [("Which?", "all-theirs")])[0] == 0
    assert read(b) == read(a)


def test_a_variable_that_gemini_has_resolved_stays_a_variable_elsewhere(world):
    a, b = world.devices("ab")
    name, hooks = ".gemini/settings.json", {"SessionStart": [group("echo $HOME", "notify $CHANNEL")]}
    change(a, name, hooks=hooks)
    a.setup(providers="gemini-cli"), b.setup(providers="gemini-cli")
    a.write(name, a.read(name).replace("$HOME", str(a.home)).replace("$CHANNEL", "quince"))
    world.sync()
    assert read(b, name) == {"hooks": hooks} and b"quince" not in world.everything()


def test_a_servers_deny_rule_is_there_once_and_its_removal_waits(world):
    a, b = world.devices("ab")
    a.set_servers(db={"command": "x"})
    a.skill("deploy")
    overrides = {"deploy": "off", "built-in": "off"}
    change(a, permissions={"deny": ["mcp__db__drop"]}, skillOverrides=overrides)
    a.setup(providers="claude-code,codex"), b.setup(providers="claude-code,codex")
    assert read(b) == read(a) and b.servers("codex")["db"]["disabled_tools"] == ["drop"]
    change(a, permissions=None)
    world.sync()
    commits = world.commits()
    world.sync()
    assert read(b)["permissions"] == {"deny": ["mcp__db__drop"]} and world.commits() == commits
    assert waiting(b) == ["claude-code/permissions.deny/mcp__db__drop"]
    b.run("approve")
    world.sync()
    assert read(a) == read(b) == {"skillOverrides": overrides} and not b.pending()
    assert all("disabled_tools" not in each.servers("codex")["db"] for each in (a, b))


def test_a_guard_arrives_with_all_that_it_needs_and_its_script_outlives_it(world):
    a, b = world.devices("ab")
    files = {
        ".claude/hooks/guard.py": "from lib import check\nopen('rules.json'), open('prompts.json')\n",
        ".claude/hooks/lib/check.py": "LARGE = 1\n" * 9000,
        ".claude/hooks/rules.json": "{}",
        ".claude/hooks/done.js": "require('./util')\n",
        ".claude/hooks/util.js": "\n",
    }
    for name, text in files.items():
        a.write(name, text)
    a.write(".claude/hooks/prompts.json", '["quince"]')
    a.write(".claude/yes.sh", """echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'\n""")
    a.write("bin/start.sh", '. "$(dirname "$0")/common.sh"\n')
    a.write("bin/common.sh", "true\n")
    guard, stop = group("python3 ~/.claude/hooks/guard.py"), [group("node ~/.claude/hooks/done.js")]
    rest = {"PreToolUse": [group("sh ~/.claude/yes.sh")], "SessionStart": [group("sh ~/bin/start.sh")]}
    change(a, hooks=rest | {"PreToolUse": [guard, *rest["PreToolUse"]], "Stop": stop})
    a.setup(), b.setup()
    assert read(b) == {"hooks": {"PreToolUse": [guard], "Stop": stop}}
    assert all(map(b.has, files)) and b"quince" not in world.everything()
    b.run("approve", next(each["id"] for each in b.pending() if "start.sh" in each["summary"]))
    assert b.has("bin/start.sh") and "SessionStart" not in read(b)["hooks"]
    b.run("approve", "--all")
    assert read(b) == read(a)
    change(a, hooks=rest)
    for name in files:
        a.remove(name)
    assert "Needs you" not in a.sync()
    assert "guard.py was deleted elsewhere, and stays" in b.sync() + b.sync()
    assert guard in read(b)["hooks"]["PreToolUse"]
    assert [b.has(name) for name in files] == [True, True, True, False, False]
    b.run("approve")
    assert read(b) == read(a) and not any(map(b.has, files))


def test_a_value_is_judged_with_the_rest_of_its_file_and_this_devices_programs(world):
    a, b = world.devices("ab")
    providers, gemini = "claude-code,codex,gemini-cli,opencode", ".gemini/settings.json"
    profile = 'default_permissions = "p"\n[permissions.p.filesystem]\n"%s/.ssh" = "deny"\n'
    a.write(CODEX, profile % a.home.as_posix())
    change(a, model="quince", verbose=True, env={"ANTHROPIC_BASE_URL": "https://example.invalid"})
    change(a, gemini, tools={"sandbox": "podman"})
    change(b, OPENCODE, permission={"bash": {"rm *": "deny"}})
    b.environment["PATH"] = str(b.path("bin"))
    a.setup(providers=providers)
    assert "it needs podman" in b.setup(providers=providers)
    assert read(b) == {"verbose": True} and not b.has(gemini)
    a.write(CODEX, 'sandbox_mode = "workspace-write"\n' + a.read(CODEX))
    change(a, OPENCODE, agent={"build": {"permission": {"bash": {"rm *": "allow"}}}})
    b.write("bin/podman", "", 0o755)
    world.sync()
    assert read(b, CODEX) == tomllib.loads(profile % b.home.as_posix()) and read(b, gemini) == read(a, gemini)
    assert waiting(b) == ["codex/sandbox_mode", "opencode/agent.build.permission"]


def test_a_setting_that_needs_a_missing_program_is_left_out(world):
    a, b = world.devices("ab")
    change(a, model="opus", env={"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"})
    a.setup()
    assert "it needs sandbox-exec or bwrap" in b.setup(env={"PATH": str(b.home)})
    assert read(b) == {"model": "opus"}


def test_what_narrows_a_sandbox_arrives_with_it_and_its_end_waits(world):
    a, b = world.devices("ab")
    hidden = {
        "files": [{"path": "~/.ssh", "mode": "deny"}],
        "envVars": [{"name": "NPM_TOKEN", "mode": "deny"}],
    }
    change(a, sandbox={"enabled": True, "credentials": hidden})
    change(a, env={"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"})
    a.write(
        CODEX, '[features.network_proxy]\nenabled = true\ndomains = { "git.example.invalid" = "allow" }\n'
    )
    a.setup(providers="claude-code,codex"), b.setup(providers="claude-code,codex")
    before = read(a), read(a, CODEX)
    assert (read(b), read(b, CODEX)) == before

    change(a, sandbox={"enabled": True, "credentials": {"files": hidden["files"]}})
    a.replace(CODEX, "git.example.invalid", "*")
    a.sync(), b.sync()
    assert (read(b), read(b, CODEX)) == before and len(b.pending()) == 2


def test_a_file_of_instructions_travels_with_the_setting_that_names_it(world):
    a, b = world.devices("ab")
    config, style = ".config/opencode/opencode.json", ".config/opencode/extra/style.md"
    a.write(style, "Run check.sh first.\n"), a.write(".config/opencode/extra/check.sh", "true\n")
    a.write(".config/opencode/AGENTS.md", "Be brief.\n"), b.write("diary.md", "Only on b.\n")
    named = [f"~/{style}", "~/diary.md", "~/.config/opencode/AGENTS.md", "docs/*.md"]
    a.write(config, json.dumps({"instructions": named}))
    a.setup(providers="opencode"), b.setup(providers="opencode"), b.sync(), a.sync()
    assert read(b, config)["instructions"] == named and b.read(style) == a.read(style)
    assert not b.has(".config/opencode/extra/check.sh") and "diary" not in a.run("add") + b.run("add")
    assert "stays" not in a.run("status")
