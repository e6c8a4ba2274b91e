"""Files that sync only because an import, a hook or an added folder leads to them."""

import json
import re

import pytest

RULES, SETTINGS = ".claude/CLAUDE.md", ".claude/settings.json"
BARE = ("--yes", "--no-hooks", "--no-skill")


def hooks(*commands):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": c} for c in commands]}]}})


def published(world):
    return {word.decode() for word in re.findall(rb"TEXT-(\w+)", world.everything())}


def test_a_file_leaves_only_while_what_named_it_does(world):
    (a,) = world.devices("a")
    for name in ("open", "inner", "removed", "below", "marked", "private"):
        a.write(f".claude/{name}.md", f"TEXT-{name}\n")
    a.append(".claude/open.md", "@inner.md\n")
    a.append(".claude/removed.md", "@below.md\n")
    a.write(RULES, "Read:\n@open.md\n@removed.md\n@marked.md\n<private>\n@private.md\n</private>\n")
    for name in ("runs", "gone", "local", "kept", "excluded"):
        a.write(f"bin/{name}.sh", f"echo TEXT-{name}\n")
    a.write(SETTINGS, hooks("~/bin/runs.sh", "~/bin/gone.sh", "~/bin/local.sh"))
    for name in ("kept", "excluded"):
        a.project(name, f"git@git.example.invalid:me/{name}.git")
        a.write(f"{name}/.gitignore", ".claude/\n")
        a.write(f"{name}/.claude/settings.local.json", hooks(f"~/bin/{name}.sh"))
    said = a.json("setup", "--providers", "claude-code,gemini-cli", *BARE)
    leaving = str([each for each in said["changes"] if each["direction"] == "out"])
    assert "open.md" in leaving and "private.md" not in leaving

    a.replace(RULES, "@removed.md\n@marked.md", "<private>\n@marked.md\n</private>")
    a.write(SETTINGS, hooks("~/bin/runs.sh", "~/bin/local.sh # memsync:local"))
    a.configure('exclude = ["~/excluded/.claude/settings.local.json"]')
    a.setup("--exclude-project", a.path("kept"), providers="claude-code,gemini-cli")
    a.sync()
    assert published(world) == {"open", "inner", "runs"}

    a.append(RULES, "@removed.md\n")
    a.run("add", a.path("bin/gone.sh"))
    assert published(world) == {"open", "inner", "runs", "removed", "below", "gone"}


def test_what_is_recorded_offline_follows_when_its_hook_and_import_stand(world):
    (a,) = world.devices("a")
    a.setup()
    away = world.remote.rename(world.root / "away")
    a.write(".claude/open.md", "TEXT-open\n")
    a.write(RULES, "@open.md\n")
    a.write("bin/runs.sh", "echo TEXT-runs\n")
    a.write("bin/marked.sh", "echo TEXT-marked\n")
    a.write(SETTINGS, hooks("~/bin/runs.sh", "~/bin/marked.sh"))
    a.process()
    a.write(SETTINGS, hooks("~/bin/runs.sh", "~/bin/marked.sh # memsync:local"))
    a.process()
    away.rename(world.remote)
    a.sync()
    assert published(world) == {"open", "runs"}


def test_no_hook_or_added_folder_takes_what_is_kept_or_ignored_along(world):
    (a,) = world.devices("a")
    a.project()
    a.setup("--exclude-project", a.path("code/api"))
    a.write("code/api/run.sh", "echo TEXT-kept\n")
    a.write(SETTINGS, hooks("~/code/api/run.sh"))
    a.write("code/.gitignore", "*.local\n")
    for name in ("open.txt", "ignored.local", "late/notes.txt"):
        a.write(f"code/{name}", f"TEXT-{name}\n")
    assert "stays on this device" in a.run("add", a.path("code/api/run.sh"), code=1)
    away = world.remote.rename(world.root / "away")
    a.process("add", a.path("code"))
    a.replace(".config/memsync/config.toml", "keep_local = [", 'keep_local = ["~/code/late", ')
    away.rename(world.remote)
    a.sync()
    assert published(world) == {"open"}


def test_a_null_character_in_a_named_path_stops_no_sync(world):
    a, b = world.devices("ab")
    text = "See @a\0b.md and @~no\0body/x.md\n"
    a.write(".claude/CLAUDE.md", text)
    a.write(".claude/settings.json", r'{"statusLine": {"type": "command", "command": "sh ~/a\u0000b.sh"}}')
    a.set_servers(script={"command": "node", "args": ["/a\0b.js"]}, program={"command": "/a\0b"})
    a.setup(providers="claude-code,codex")
    b.setup(providers="claude-code,gemini-cli")
    world.sync()
    assert b.read(".claude/CLAUDE.md") == text and "program" not in b.servers()


def test_a_null_character_in_an_agents_list_of_projects_stops_no_sync(world):
    (a,) = world.devices("a")
    a.write(".claude.json", json.dumps({"projects": {"/a\0b": {}}}))
    a.write(RULES, "TEXT-open\n")
    a.setup()
    assert published(world) == {"open"}


def test_what_is_in_a_worktree_of_a_kept_project_stays(world):
    (a,) = world.devices("a")
    a.project()
    a.commit("code/api")
    a.git("code/api", "worktree", "add", a.path("fix"))
    a.project("fix/inner", "git@git.example.invalid:me/inner.git")
    a.write("fix/inner/CLAUDE.local.md", "TEXT-inner\n")
    a.write("fix/run.sh", "echo TEXT-script\n")
    a.write(SETTINGS, hooks("~/fix/run.sh"))
    a.write(RULES, "TEXT-open\n")
    a.setup("--exclude-project", a.path("code/api"))
    assert published(world) == {"open"}


def test_a_path_with_brackets_is_kept_and_excluded_as_it_is_spelt(world):
    (a,) = world.devices("a")
    a.setup("--exclude-project", "git.example.invalid/other/*")
    a.replace(".config/memsync/config.toml", "git.example.invalid/other/*", "~/[acme] api")
    a.configure('exclude = ["~/.claude/rules/[wip] plan.md"]')
    a.project("[acme] api")
    a.write("[acme] api/CLAUDE.local.md", "TEXT-kept\n")
    a.write(".claude/rules/[wip] plan.md", "TEXT-excluded\n")
    a.write(RULES, "TEXT-open\n")
    a.sync()
    assert published(world) == {"open"}


def test_a_broken_git_config_around_a_script_holds_only_that_script(world):
    (a,) = world.devices("a")
    a.write("tools/run.sh", "echo TEXT-first\n")
    a.git("tools", "init")
    a.write(SETTINGS, hooks("~/tools/run.sh"))
    a.setup("--exclude-project", "git.example.invalid/acme/*")
    a.write("tools/.git/config", "[broken\n")
    a.append("tools/run.sh", "echo TEXT-later\n")
    a.write(RULES, "TEXT-open\n")
    a.sync()
    assert published(world) == {"first", "open"}
    a.write("tools/.git/config", "")
    a.append(RULES, "More.\n")
    a.sync()
    assert "TEXT-later" in a.read("tools/run.sh")


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_new_projects_script_waits_with_it(world, is_kept):
    (a,) = world.devices("a")
    a.setup()
    a.project("job", "git@git.example.invalid:acme/job.git")
    a.write("job/.gitignore", ".claude/\n")
    a.write("job/.claude/settings.local.json", hooks("~/bin/job.sh"))
    a.write("bin/job.sh", "echo TEXT-job\n")
    waiting = {"MEMSYNC_NEW_PROJECTS": ""}
    assert "is new here" in a.sync(env=waiting) and not published(world)
    if is_kept:
        a.run("setup", "--exclude-project", "git.example.invalid/acme/*", *BARE, env=waiting)
    a.sync(env=waiting)
    assert published(world) == (set() if is_kept else {"job"})
