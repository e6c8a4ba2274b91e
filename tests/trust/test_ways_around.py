from tests.trust.helpers import RULES, made_up, phrase, stored, stranger


def test_an_import_cannot_bring_a_skill_a_subagent_or_a_command(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.setup(providers="claude-code,gemini-cli,antigravity")
    names = [
        "antigravity/skills/e/SKILL.md",
        "antigravity/global_workflows/e.md",
        "config/agents/e.md",
        "scheduled-tasks/e/skill.md",
        "\u017fkills/e/e.md",
        "docs/fine.md",
    ]
    lines = [made_up(f"global/import/{name}", text="Text.\n") for name in names]
    stranger(world, [*lines, made_up("global/instructions/main", text="".join(f"@{n}\n" for n in names))])
    a.sync()
    assert [name for name in names if a.has(f".gemini/{name}")] == ["docs/fine.md"]


def test_a_purged_value_is_not_indexed_again_from_an_entrys_file(world):
    (a,) = world.devices("a")
    secret = phrase()
    a.setup()
    a.run("save", "--type", "fact", "--topic", "t", f"the door opens to {secret}")
    a.run("purge", "--secret", "--yes", stdin=secret)
    assert "the door opens to {{secret:PURGED_" in a.run("search", "door")
    assert [path for path in stored(a, secret) if not path.endswith(".md")] == []


def test_private_spans_stay_in_plain_text_files_and_the_profile(world):
    a, b = world.devices("ab")
    texts = [phrase() for _ in range(3)]
    note = a.write(f"{a.skill('s')}/notes.txt", f"Ask <private>{texts[0]}</private>.\n")
    a.write(".gemini/commands/c.toml", f'prompt = "Ask <private>{texts[1]}</private>."\n')
    a.setup(providers="claude-code,gemini-cli")
    a.configure(f'[profile]\ncontext = "Ask <private>{texts[2]}</private>."')
    assert "private span" in a.sync()
    b.setup(providers="claude-code,gemini-cli", trusted=False)
    assert b.has(".gemini/commands/c.toml") and b.has(".claude/skills/s/notes.txt")
    assert texts[0] in note.read_text() and not [
        text for text in texts if text.encode() in world.everything()
    ]


def test_a_field_of_the_wrong_type_stops_no_sync(world):
    (a,) = world.devices("a")
    a.write(RULES, "- one\n")
    a.setup()
    junk = [{"head.x": 5}, {"head.x": "x: 1\n", "_fences": [3]}, {"globs": 5}, {"description": [1]}]
    keys = ["global/instructions/main", "global/entry/t.md", "global/rule/x", "global/rule/y"]
    stranger(world, [made_up(key, fields, "x\n") for key, fields in zip(keys, junk, strict=True)])
    assert "malformed field" in a.sync()
    a.append(RULES, "- two\n")
    assert a.json("sync")["published"] == 1
    for command in (["status"], ["diff"], ["search", "x"]):
        a.run(*command)
