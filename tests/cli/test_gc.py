import contextlib
import os
import sqlite3

RULES = ".claude/CLAUDE.md"
STATE = ".local/state/memsync"


def test_gc_frees_room_and_keeps_every_version(world):
    a, b = world.devices("ab")
    picture = f"{a.skill('draw')}/picture.png"
    a.write(picture, b"\0first")
    a.write(RULES, "- one\n")
    a.setup()
    a.write(picture, b"\0second")
    a.sync()
    for number in range(52):
        a.write(f"{STATE}/backups/2001-01-01T00-00-{number:02}.000Z/1-old", "x" * 1000)
    with contextlib.closing(sqlite3.connect(a.path(f"{STATE}/state.db"))) as db, db:
        db.execute("INSERT INTO blobs VALUES ('unused', ?)", (os.urandom(500_000),))
    commits = world.commits()

    result = a.json("gc")

    freed = {name: part["before"] - part["after"] for name, part in result["parts"].items()}
    assert freed["backups"] == 2000 and freed["state"] > 490_000
    assert freed["cache"] > 0 and freed["repository"] > 0
    assert result["freed"] == sum(freed.values())
    assert len(list(world.remote.glob("objects/pack/*.pack"))) == 1 and world.commits() == commits
    with contextlib.closing(sqlite3.connect(a.path(f"{STATE}/state.db"))) as db:
        assert sorted(db.execute("SELECT data FROM blobs")) == [(b"\0first",), (b"\0second",)]
    assert "Freed 0 KB." in a.run("gc")
    a.append(RULES, "- two\n")
    a.sync()
    b.setup()
    assert b.read(RULES) == "- one\n- two\n"


def test_gc_without_its_remote_still_tidies_the_device(world):
    (a,) = world.devices("a")
    a.run("gc", code=3)
    a.write(RULES, "- one\n")
    a.setup()
    world.remote.rename(world.root / "unmounted")
    result = a.json("gc", code=5)
    assert "mounted" in result["error"] and result["parts"]["state"]["after"] > 0
