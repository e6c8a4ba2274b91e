"""The commands for entries take the agents' notes too."""

import pytest

from memsync.formats import front_matter
from memsync.memory.notes.editing import rewritten
from memsync.memory.notes.pointers import reworded, without
from memsync.model.content import Content
from tests.memory.helpers import save, texts
from tests.terminal import converse
from tests.world import fake_token

API = {"cwd": "code/api"}
HEAD = "---\nname: Staging\ndescription: Port 80\nmetadata:\n  type: project\n---\n"
INDEX = "# Index\n- [Staging](db.md) - Port 80\n- [Tabs](tabs.md) - always\n"


def test_a_note_is_changed_from_a_device_without_claude_or_the_checkout(world):
    a, b = world.devices("ab")
    memory, token = a.project(), fake_token()
    note = f"{HEAD}Log in with {token}\n<private>ask Sam</private>\nIt is slow.\n".replace("\n", "\r\n")
    for name, text in {"db.md": note, "tabs.md": "Use tabs.\n", "MEMORY.md": INDEX}.items():
        a.write(f"{memory}/{name}", text)
    a.setup()
    b.setup(providers="codex")
    assert {(row["topic"], *row["types"]) for row in b.json("list")} == {("db.md", "project"), ("tabs.md",)}
    (shown,) = texts(b, "db")
    assert [shown] == texts(b, "db.md") == texts(b, b.json("search", "slow")[0]["id"]) and token not in shown

    b.run(
        "edit",
        "db",
        "-",
        "--description",
        "Port 81",
        "--type",
        "reference",
        stdin=shown.replace("slow", "fast"),
    )
    assert "no file here" in b.run("edit", "tabs", f"Use {fake_token()}", code=1)
    b.run("pin", "tabs")
    a.sync()
    edited = note.replace("slow", "fast").replace("Port 80", '"Port 81"').replace("project", "reference")
    assert a.read(f"{memory}/db.md") == edited and a.read(f"{memory}/MEMORY.md") == INDEX.replace("80", "81")
    assert "## Pinned\n- tabs.md: Use tabs." in a.run("context", "--agent", "claude-code", **API)

    b.run("forget", "db")
    (held,) = a.pending()  # as with any delete of private text from elsewhere
    a.run("approve", held["id"])
    assert not a.has(f"{memory}/db.md") and "db.md" not in a.read(f"{memory}/MEMORY.md")
    a.run("restore", "db", **API)
    assert a.read(f"{memory}/db.md") == edited and a.read(f"{memory}/MEMORY.md") == INDEX.replace("80", "81")

    other = fake_token()
    a.run("edit", "db.md", f"Now {other}", **API)
    assert other in a.read(f"{memory}/db.md") and "ask Sam" in a.read(f"{memory}/db.md")
    a.run("pin", "tabs.md", "--off", **API)
    b.sync()
    assert not any(row["pinned"] for row in b.json("list")) and not a.pending()
    assert not any(each.encode() in world.everything() for each in (token, other, "ask Sam"))


def test_a_private_span_leaves_the_header_whole_and_is_restored_once(world):
    (a,) = world.devices("a")
    note = f"{a.project()}/db.md"
    a.write(note, "---\ndescription: On <private>pay</private>\n---\nOld\n<private>ask Sam</private>\nEnd\n")
    a.setup()
    a.run("edit", "db", "--description", "Other", "New", **API)
    edited = a.read(note)
    assert edited.startswith('---\ndescription: "Other"\n---\n') and edited.count("<private>") == 2
    assert "is a note" in a.run("move", "db", "--to-topic", "other", code=64, **API)
    a.run("forget", "db", **API)
    a.run("restore", "db", **API)
    assert a.read(note) == edited


@pytest.mark.posix
def test_what_was_typed_in_the_editor_outlasts_any_failure(world):
    (a,) = world.devices("a")
    note = a.write(f"{a.project()}/db.md", HEAD)
    a.write(f"{a.memory()}/other.md", "An emptied folder would be filled again.\n")
    a.setup()

    def edit(script):
        editor = a.write("editor", f"#!/bin/sh\n{script}\n", 0o755)
        code, said = converse(a, ["edit", "db"], [], {"EDITOR": str(editor)})
        drafts = list(a.path(".local/state/memsync").glob("*/note.md"))
        assert all(each.parent.name in said for each in drafts)
        left = [each.read_text() for each in drafts]
        for each in drafts:
            each.unlink()
        return code, left

    assert edit("exit 1") == (1, [])
    assert edit('echo one >> "$1"; exit 1') == (1, [f"{HEAD}one\n"])
    assert edit('echo two >> "$1"; kill -INT $PPID') == (130, [f"{HEAD}two\n"])
    assert edit('echo three >> "$1"') == (0, []) and note.read_text() == f"{HEAD}three\n"
    assert edit(f'echo four >> "$1"; rm "{note}"') == (1, [f"{HEAD}three\nfour\n"])


def test_a_project_that_was_published_and_then_kept_has_each_note_once(world):
    (a,) = world.devices("a")
    memory, keeping = a.project(), '[projects]\nkeep_local = ["git.example.invalid/team/*"]'
    for name in ("db", "gone"):
        a.write(f"{memory}/{name}.md", f"First {name}\n")
    a.setup(providers="claude-code,codex")
    assert texts(a, "db") == ["First db"]
    a.configure(keeping)
    a.sync()
    a.run("edit", "db", "Second", **API)
    a.run("forget", "gone", **API)
    briefing = a.run("context", "--agent", "codex", **API)
    assert briefing.count("db.md: Second") == 1 and "First" not in briefing
    assert b"Second" not in world.everything()

    a.replace(".config/memsync/config.toml", keeping, "")
    a.sync()
    a.run("edit", "db", "Third", **API)
    assert texts(a, "db") == ["Third"] and a.read(f"{memory}/db.md") == "Third\n"


def test_a_name_that_could_mean_two_things_changes_neither(world):
    (a,) = world.devices("a")
    api, web = a.project(), a.project("code/web", "git@git.example.invalid:team/web.git")
    for name in (f"{api}/db.md", f"{web}/db.md", f"{web}/css.md", f"{api}/style.md"):
        a.write(name, f"In {name}\n")
    a.write(".codex/memories/raw.md", "Generated\n")
    a.setup(providers="claude-code,codex")
    save(a, "An entry", topic="style")
    for name, cwd in (("db", ""), ("css", "code/api"), ("style", "code/api")):
        assert "could mean" in a.run("forget", name, cwd=cwd, code=64)
    assert "only reads it" in a.run("forget", "raw", code=1)
    assert texts(a, "style", "style.md", "db", **API) == ["An entry", f"In {api}/style.md", f"In {api}/db.md"]
    a.run("forget", *(row["topic"] for row in a.json("list") if "web/note/db" in row["topic"]))
    assert a.has(f"{api}/db.md") and not a.has(f"{web}/db.md")


def test_no_change_passes_a_line_that_is_unseen_or_a_note_that_stays_here(world):
    a, b = world.devices("ab")
    memory, theirs = a.project(), b.project()
    index = "- [Own](own.md) - x\n- [Db](db.md), [Out](out.md)\n- Use tabs, as [it](db.md) says\n"
    for name, text in {"db.md": HEAD, "own.md": HEAD, "out.md": HEAD, "MEMORY.md": index}.items():
        a.write(f"{memory}/{name}", text)
    a.setup()
    b.setup()
    b.append(f"{theirs}/db.md", "From b\n")
    b.sync()
    assert "just changed" in a.run("forget", "db", code=1) and "From b" in a.read(f"{memory}/db.md")
    a.run("forget", "db")
    a.run("restore", "db", **API)
    assert "From b" in a.read(f"{memory}/db.md") and a.read(f"{memory}/MEMORY.md") == index

    a.run("keep", "own", "--here", **API)
    a.configure('exclude = ["out.md"]')
    for name in ("own", "out"):
        assert "its file" in a.run("edit", name, "--description", "Not for b", code=1)
        assert "its file" in a.run("forget", name, code=1)
    a.write(f"{memory}/db.md", b"caf\xe9\n")
    assert "its file" in a.run("edit", "db", "Not for b", code=1)
    b.configure("[resources]\nmemory = false")
    assert "its file" in b.run("edit", "db", "Not for b", code=1)
    b.sync()
    assert b"Not for b" not in world.everything() and b.read(f"{theirs}/MEMORY.md") == index


@pytest.mark.parametrize(
    ("line", "new"),
    [
        ("- [A](a.md) - old\n", "- [A](a.md) - Use …\n"),
        ("Read [this](a.md) before a deploy.\n", None),
        ("- [A](a.md) - ask <!-- kept:span-1 -->\n", None),
    ],
)
def test_a_new_description_replaces_only_the_old_one(line, new):
    old = Content(*front_matter.split("---\n# by hand\ndescription: old\n---\n"))
    text = rewritten(old, "", "", "Use {{secret:KEY}}")
    assert text == '---\n# by hand\ndescription: "Use {{secret:KEY}}"\n---\n'
    assert reworded(line, "a.md", old, Content(*front_matter.split(text))) == (new or line)


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("- [A [x]](./my%20a.md#top) - about it\n", ""),
        ("| [A](<my a.md>) | about it |\n", ""),
        ("- [A](my%20a.md), [B](b.md)\n", "- [B](b.md)\n"),
        ("- [B](b.md) · [A](my%20a.md)\n", "- [B](b.md)\n"),
        ("Read [the rules](my%20a.md) first.\n", "Read the rules first.\n"),
        ("- Never push to main (see [why](my%20a.md))\n", "- Never push to main (see why)\n"),
        ("1. **[A](my%20a.md)**: about it\n", ""),
        ("- [A](my%20a.md)\n  - not on Fridays\n", "- A\n  - not on Fridays\n"),
        ("- [A](my%20a.md) <!-- kept:span-1 -->\n", "- A <!-- kept:span-1 -->\n"),
        ("- [Other](not-my%20a.md)\n", "- [Other](not-my%20a.md)\n"),
    ],
)
def test_only_the_pointer_goes(line, left):
    assert without(f"# Index\n{line}- kept\n", "my a.md") == f"# Index\n{left}- kept\n"
