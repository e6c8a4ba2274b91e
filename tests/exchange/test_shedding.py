"""Size follows the present: old binary bodies go, and nothing else does."""

import sys

import pytest

from tests.exchange.bodies import (
    LARGE,
    PICTURE,
    SKILL,
    UNCHECKED,
    at_tip,
    body,
    draw,
    in_state,
    joining,
    peak_megabytes,
    shown,
)

plain_and_encrypted = pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])


def start(world, names, encrypted=False, size=2000):
    a, *others = world.devices(names)
    a.skill("draw")
    a.write(PICTURE, body(0, size))
    a.setup(*["--encrypt"] * encrypted)
    return [a, *(join(device, encrypted) for device in others)]


def join(device, encrypted=False):
    key = {"MEMSYNC_KEY": device.world.members[0].run("key", "show").strip()} if encrypted else {}
    device.setup(env=key, trusted=not encrypted)
    return device


def is_quiet(world):
    """Nothing is set aside, waits, or is published again."""
    world.sync()
    commits = world.commits()
    reports = [device.json("sync") for device in world.members]
    said = "".join(device.run("status") for device in world.members)
    return world.commits() == commits and not any(each["pending"] for each in reports) and "aside" not in said


@plain_and_encrypted
def test_the_latest_three_stay(world, encrypted):
    a, b = start(world, "ab", encrypted)
    commits = world.commits()
    for number in range(1, 6):
        draw(a, [number])
        b.sync()
    assert world.commits() == commits + 5 and len(at_tip(world)) == 3
    c = join(*world.devices("c"), encrypted)
    assert [in_state(each) for each in (a, b, c)] == [[3, 4, 5]] * 3
    versions = c.json("log", "logo.png")
    assert [each["gone"] for each in versions] == [False] * 3 + [True] * 3
    assert c.run("log", "logo.png").count("(binary body gone)") == 3
    assert "old binary version is gone" in c.run("restore", "--version", versions[3]["version"], code=1)
    assert shown(c) == body(5)
    c.run("restore", "--version", versions[2]["version"])
    assert is_quiet(world) and shown(a) == shown(b) == body(3)


def test_an_old_copy_is_still_known(world):
    (a,) = start(world, "a")
    draw(a, range(1, 6))
    (b,) = world.devices("b")
    b.skill("draw")
    b.write(PICTURE, body(1))
    join(b)
    assert is_quiet(world) and shown(a) == shown(b) == body(5)


def test_a_body_that_has_gone_can_be_used_again(world):
    a, b = start(world, "ab")
    draw(b, [1])
    a.sync()
    draw(a, range(2, 6))
    b.sync()
    assert 1 not in in_state(a) and len(at_tip(world)) == 3
    draw(b, [1])
    a.sync()
    assert shown(a) == body(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_all_text_stays(world, encoding):
    (a,) = start(world, "a")
    for number in range(5):
        a.write(f"{SKILL}/table.csv", (f"café,{number}\n" * 40_000).encode(encoding))
        a.sync()
    b = join(*world.devices("b"))
    b.run("restore", "--version", b.json("log", "table.csv")[-1]["version"])
    assert b.path(f"{SKILL}/table.csv").read_bytes() == ("café,0\n" * 40_000).encode(encoding)


def test_a_side_of_a_conflict_stays(world):
    a, b = start(world, "ab")
    a.write(PICTURE, body(1))
    a.sync()
    draw(b, range(2, 8))
    c = join(*world.devices("c"))
    assert in_state(c) == [1, 5, 6, 7] and len(c.pending()) == 1


def test_a_held_record_and_a_slot_keep_their_bodies(world):
    a, b = start(world, "ab")
    (c,) = world.devices("c")
    c.setup(trusted=False)
    draw(c, [9])
    for number in range(1, 6):
        draw(a, [number])
        b.run("push")
    assert in_state(b) == [0, 3, 4, 5, 9] and shown(b) == body(0)


@plain_and_encrypted
def test_the_tip_is_at_most_twice_what_is_live_though_a_device_is_away(world, encrypted):
    a, b = start(world, "ab", encrypted, LARGE)
    draw(a, [1], LARGE)
    b.sync()
    draw(b, range(2, 5), LARGE)
    assert len(at_tip(world)) == 2 and in_state(b, LARGE) == [2, 3, 4]
    c = join(*world.devices("c"), encrypted)
    assert is_quiet(world) and shown(a) == shown(c) == body(4, LARGE)
    draw(a, [5], LARGE)
    assert is_quiet(world) and shown(b) == body(5, LARGE) and len(at_tip(world)) == 2


def test_a_deleted_file_leaves_the_tip_and_can_come_back(world):
    a, b = start(world, "ab", size=LARGE)
    for name in ("one", "two", "three"):
        a.skill(name)
    world.sync()
    a.remove(SKILL)
    a.sync()
    assert at_tip(world) == []
    c = join(*world.devices("c"))
    b.append(f"{SKILL}/SKILL.md", "An edit, which outlives the delete.\n")
    b.sync()
    assert is_quiet(world) and shown(a) == shown(c) == body(0, LARGE)
    a.remove(PICTURE)
    world.sync()
    assert at_tip(world) == [] and not c.has(PICTURE)
    c.run("restore", "logo.png")
    d = join(*world.devices("d"))
    assert shown(d) == body(0, LARGE)


@plain_and_encrypted
def test_a_purge_and_a_lost_remote_do_without_the_bodies(world, encrypted):
    a, b = start(world, "ab", encrypted)
    draw(a, range(1, 6))
    a.write(".claude/rules/old.md", "- wrong\n")
    world.sync()
    b.run("purge", "old", "--yes")
    assert is_quiet(world) and len(at_tip(world)) == 3
    world.git("update-ref", "-d", "refs/heads/main")
    world.sync()
    assert shown(join(*world.devices("c"), encrypted)) == body(5)


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("remote", ["ssh_remote"], indirect=True)  # the benchmark has the other transports
def test_memory_does_not_grow_with_what_leaves_or_arrives(world, remote):
    world.remote = remote.path
    a, b = world.devices("ab")
    a.setup()
    b.run(*joining(b, remote))
    world.joined(b)
    names = [f"{a.skill('draw')}/{number}.bin" for number in range(20)]
    for turn in (0, 100):  # new files, and then edits
        for number, name in enumerate(names):
            a.write(name, body(turn + number, 4_000_000))
        assert peak_megabytes(a, first=UNCHECKED) < 125  # less than the program and the files together
    assert peak_megabytes(b) < 125
    assert all(b.path(name).read_bytes() == a.path(name).read_bytes() for name in names)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_oversized_body_stops_only_its_own_file(world):
    a, b = start(world, "ab")
    a.write(f"{SKILL}/large.bin", body(1, 60_000))
    draw(a, [2])
    peak_megabytes(b, first="from memsync.git import limits; limits.MAX_OBJECT = 50_000\n")
    assert shown(b) == body(2) and not b.has(f"{SKILL}/large.bin")
    assert "its body" in b.told() and is_quiet(world) and a.has(f"{SKILL}/large.bin")
