"""`ls`, `log` and the names by which commands take an item."""

import shlex
from pathlib import Path

import pytest

from memsync.cli.app import COMMANDS, command_of
from memsync.cli.guidance.help import EXAMPLES
from memsync.fast import sessions
from tests.memory.helpers import paths_of
from tests.world import fake_token

PROJECT = "git.example.invalid/team/api"
BOTH = "claude-code,codex"


def listed(device, *words, **options):
    return {each["key"]: each for each in device.json("ls", *words, **options)["items"]}


def test_ls_says_who_has_an_item_and_why_someone_lacks_it(world):
    a, b = world.devices("ab")
    a.skill("deploy")
    a.skill("mine")
    a.write(".claude/skills/manual/SKILL.md", "---\nname: manual\ndisable-model-invocation: true\n---\nx\n")
    a.write(".claude/rules/style.md", "Tabs.\n")
    a.write(f"{a.project()}/ci.md", "CI needs TZ=UTC.\n")
    a.setup(providers="claude-code,codex,gemini-cli")
    b.setup(providers=BOTH)
    a.run("keep", "mine", "--devices", "a")
    a.run("keep", "deploy", "--agents", "claude-code")
    a.skill("new")
    b.sync()

    items = listed(a)
    deploy, manual, new = (items[f"global/skill/{name}"] for name in ("deploy", "manual", "new"))
    assert (deploy["agents"], deploy["devices"]) == (["claude-code"], ["a", "b"])
    assert "memsync keep" in deploy["lacking_agents"]["codex"]
    assert "the model to start it" in manual["lacking_agents"]["gemini-cli"]
    assert items["global/rule/style"]["agents"] == ["claude-code", "codex", "gemini-cli"]  # two as a block
    assert list(items["global/skill/mine"]["lacking_devices"]) == ["b"]
    assert new["lacking_agents"]["codex"] == "it comes with the next sync" and not a.has(".agents/skills/new")
    assert new["lacking_devices"] == {"b": "it is not published yet"}
    (note,) = listed(b, "notes").values()
    assert note["project"] == PROJECT and note["lacking_devices"] == {"b": "its project is not cloned here"}
    assert "memsync allow skill/manual --agent gemini-cli" in a.run("ls", "manual")

    assert [each["name"] for each in listed(a, ".", cwd="code/api").values()] == ["ci.md"]
    assert listed(a, "team", "note") == listed(a, "ci") != {}
    assert list(listed(a, "codex", "rule")) == ["global/rule/style"]
    assert "did you mean `deploy`" in a.run("ls", "delpoy", code=1)
    assert "did you mean `claude-code`" in a.run("ls", "skills", "claude", code=1)


def test_ls_shows_what_waits_for_trust(world):
    a, b = world.devices("ab")
    b.skill("deploy")
    a.setup()
    b.setup(trusted=False)
    assert listed(b)["global/skill/deploy"]["lacking_devices"] == {"a": "this device is not trusted yet"}
    held = listed(a)["global/skill/deploy"]
    a.sync()
    assert "waits for you" in a.run("log", "deploy", code=1)
    assert held["devices"] == ["b"] and "memsync status" in held["lacking_devices"]["a"]


def test_left_lists_all_that_is_not_synced_and_nothing_that_is(world):
    (a,) = world.devices("a")
    a.write(".claude/skills/manual/SKILL.md", "---\nname: manual\ndisable-model-invocation: true\n---\nx\n")
    a.write(".claude/commands/ship.md", "Ship it.\n")
    a.write(f"{(memory := a.project())}/ci.md", "CI needs TZ=UTC.\n")
    a.skill("private")
    reasons = {
        ".claude/skills/manual/.token": "credential",
        ".claude/skills/private/SKILL.md": "the config excludes it",
        ".codex/skills/.system/x/SKILL.md": "it belongs to this machine",
        ".claude/.credentials.json": "credentials",
        ".claude/scripts/lint.sh": "memsync add",
        f"{memory}/../1234.jsonl": "history",
    }
    for name in reasons:
        a.write(name, "abc\n")
    a.write(".config/memsync/config.toml", '[skills]\nexclude = ["private"]\n')
    a.setup(providers=BOTH)
    left = {each["path"]: each["why"] for each in a.json("ls", "--left")["left"]}
    assert len(left) == len(reasons)
    for name, why in reasons.items():
        (found,) = (left[path] for path in left if str(a.path(name).resolve()).startswith(path))
        assert why in found
    a.run("add", "~/.claude/scripts")
    assert "scripts" not in a.run("ls", "--left") and ".system" in a.run("ls", "--left", "codex")


def test_every_printed_name_is_taken_and_a_near_miss_gets_suggestions(world):
    (a,) = world.devices("a")
    a.write(".claude/CLAUDE.md", "Be brief.\n")
    a.write(".claude/rules/style.md", "Tabs.\n")
    a.write(".claude/commands/ship.md", "Ship it.\n")
    a.write(".claude/agent-memory/helper/learnt.md", "Much.\n")
    a.write(f"{a.project()}/ci.md", "CI needs TZ=UTC.\n")
    a.skill("deploy")
    a.setup()
    items = listed(a)
    for key, item in items.items():
        shown = a.run("ls", key).splitlines()[2].strip()
        for word in (shown, item["label"], key):
            assert {each["key"] for each in a.json("log", word)} <= {key, f"{key}/SKILL.md"}, word
            assert len(a.json("read", word)) == 1, word
    assert len(items) == 6
    for word in (
        "style",
        "style.md",
        "rule style.md",
        "ci",
        "note/ci",
        "helper/learnt",
        "ship (claude-code)",
    ):
        assert len(a.json("log", word)) == 1
    for line in ("log", "restore", "keep --here", "allow --agent claude-code", "purge"):
        assert "did you mean `deploy`?" in a.run(*line.split(), "deplyo", code=1)
    for line in ("read", "forget", "pin", "edit"):
        assert "did you mean `ci.md`" in a.run(line, "cii", code=1)


def test_the_shell_completes_names_but_none_that_it_could_run(world):
    (a,) = world.devices("a")
    a.skill("deploy")
    a.write(".claude/rules/de$(id).md", "Tabs.\n")
    a.setup()
    a.run("save", "--topic", "storage", "SQLite")
    a.sync()

    def offered(line):
        words = {"COMP_WORDS": f"memsync {line}", "COMP_CWORD": str(len(line.split()))}
        return a.run(env=words | {"_MEMSYNC_COMPLETE": "complete_bash"}).split()

    assert offered("log de") == offered("restore de") == offered("ls de") == offered("keep de") == ["deploy"]
    assert offered("allow skill/") == ["skill/deploy"] and offered("log --device a") == ["a"]
    assert offered("pin sto") == offered("save --topic sto") == ["storage"]
    a.write(".local/state/memsync/state.db", "damaged" * 1000)
    assert offered("log de") == []


def test_the_shell_completes_no_id_for_questions_that_are_shown_as_one(world):
    a, b = world.devices("ab")
    a.setup()
    b.setup()
    asking = {"COMP_WORDS": "memsync approve ", "COMP_CWORD": "2", "_MEMSYNC_COMPLETE": "complete_bash"}
    for number in range(6):
        a.write(f"bin/{number}.sh", "true\n")
    a.run("add", "bin/0.sh")
    b.sync()
    assert b.run(env=asking).split() == [each["id"] for each in b.pending()] != []
    a.run("add", *(f"bin/{number}.sh" for number in range(1, 6)))
    b.sync()
    assert b.run(env=asking).split() == []


def test_log_is_filtered_calls_a_join_a_join_and_leaves_out_sessions(world, monkeypatch):
    a, b = world.devices("ab")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        a.write(name, f"From {name}.\n")
    a.write(f"{a.project()}/ci.md", "CI needs TZ=UTC.\n")
    a.setup(providers="claude-code,codex,gemini-cli")
    a.run("resolve", "--keep", "both")
    join, earlier = a.json("log", "-n", "2")
    assert (join["action"], join["key"], earlier["action"]) == ("joined", "global/instructions/main", "added")
    a.append(".claude/CLAUDE.md", "Later.\n")
    a.sync()
    a.run("restore", "--version", join["version"])
    assert a.read(".claude/CLAUDE.md").count("From") == 3 and "Later" not in a.read(".claude/CLAUDE.md")

    b.skill("deploy")
    b.setup()
    sessions.leave(paths_of(b, monkeypatch), "start", "claude-code", "s1", str(b.home))
    assert "start" in b.run("journal", "tail")
    world.sync()
    assert [each["key"] for each in a.json("log", "--device", "b")] == ["global/skill/deploy/SKILL.md"]
    b.run("journal", "append", "--task", "migrate", "--phase", "start", "Begun")
    b.sync()
    assert "/journal/" in b.json("log")[0]["key"]
    assert "ci.md" in a.run("log", "--project", "api") == a.run("log", "--project", ".", cwd="code/api")
    assert len(a.json("log", "--project", PROJECT, "--since", "1h")) == 1
    assert a.json("log", "--since", "2099-01-01") == []
    assert "no device is called `c`" in a.run("log", "--device", "c", code=1)


def test_save_needs_only_text_and_search_only_a_filter(world, monkeypatch):
    (a,) = world.devices("a")
    a.setup()
    sessions.leave(paths_of(a, monkeypatch), "start", "claude-code", "s1", str(a.home))
    a.sync()
    assert a.json("save", "The first")["topic"] == "general"
    a.run("save", "The second")
    found = a.json("search", "--since", "7d")
    assert [(each["snippet"], each["type"]) for each in found] == [
        ("The second", "fact"),
        ("The first", "fact"),
    ]
    assert "something to search for" in a.run("search", code=64)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_it_takes(name):
    command, words = command_of(name).commands[name], shlex.split(EXAMPLES[name])[2:]
    if words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context(name, words).args == []


def test_ls_knows_an_undone_block_and_whose_instructions_an_agent_has(world):
    a, b = world.devices("ab")
    a.write(".claude/CLAUDE.md", "Shared.\n")
    a.setup()
    b.setup(providers="codex")
    a.write(".claude/rules/style.md", "Tabs.\n")
    world.sync()
    b.run("undo", "--yes")
    style = listed(b)["global/rule/style"]
    assert "undone" in style["lacking_agents"]["codex"] and "undone" in style["lacking_devices"]["b"]
    (c,) = world.devices("c")
    c.write(".claude/CLAUDE.md", "Shared.\n")
    c.write(".codex/AGENTS.md", "Quite another text.\n")
    c.setup(providers=BOTH)
    b.sync()
    assert "the shared" in listed(b)["agent:codex/instructions/main"]["lacking_agents"]["codex"]


def test_ls_leaves_out_a_project_that_another_space_has_claimed(world):
    (a,) = world.devices("a")
    a.write(f"{a.project()}/ci.md", "CI needs TZ=UTC.\n")
    a.setup("--exclude-project", PROJECT)
    assert PROJECT in a.run("ls")
    a.run("setup", "--space", "work", "--projects", PROJECT, "--yes", "--no-hooks", "--no-skill")
    assert PROJECT not in a.run("ls") and PROJECT in a.run("ls", "--space", "work")


def test_a_note_is_changed_by_its_label(world):
    (a,) = world.devices("a")
    api, web = a.project(), a.project("code/web", "git@git.example.invalid:team/web.git")
    for folder in (api, web):
        a.write(f"{folder}/ci.md", "CI needs TZ=UTC.\n")
    a.write(".claude/CLAUDE.md", "Tabs.\n")
    a.setup()
    assert "ci.md" not in (told := a.run("log", "--project", "global")) and "instructions" in told
    label = f"note ci.md ({PROJECT})"
    a.run("pin", label)
    a.run("edit", label, "CI needs two cores.", cwd="code/web")
    assert "two cores" in a.read(f"{api}/ci.md")
    a.run("forget", "note/ci", code=1)
    a.run("forget", label)
    assert not a.has(f"{api}/ci.md") and "TZ=UTC" in a.read(f"{web}/ci.md")


def test_left_does_not_print_a_name_that_is_a_secret(world):
    (a,) = world.devices("a")
    token = fake_token()
    a.write(f".claude/rules/{token}.md", "Tabs.\n")
    a.setup()
    told = a.run("ls", "--left")
    assert "looks like a secret" in told and token not in told + a.run("ls", "--left", "--json")


def test_left_knows_our_own_hook_file_and_a_file_of_imports(world):
    (a,) = world.devices("a")
    a.write(".claude/CLAUDE.md", "@~/elsewhere/rules.md\n")
    a.write(f"{a.project()}/ci.md", "CI needs TZ=UTC.\n")
    a.setup(providers="claude-code,copilot", extras=True)
    a.path(".claude/skills/gone").symlink_to("submodule/gone")
    left = {Path(each["path"]).name: each["why"] for each in a.json("ls", "--left")["left"]}
    assert left["gone"] == "it is a link to nothing"
    assert "only imports" in left["CLAUDE.md"] and "installs its own" in left["memsync.json"]
    assert a.json("ls")["notes"] and not a.json("ls", ".", cwd="code/api")["notes"]


def test_a_space_may_have_the_name_of_a_command(world):
    (a,) = world.devices("a")
    a.setup()
    a.run("setup", "--space", "hook", "--projects", PROJECT, "--yes", "--no-hooks", "--no-skill")
    assert a.run("--space", "hook", "ls") == a.run("ls", "--space", "hook")
