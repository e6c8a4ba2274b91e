"""What holds for every kind of remote."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from memsync.git import limits, trees
from memsync.git import objects as store
from memsync.git.bare import create_bare
from memsync.git.failures import MovedError, RemoteError
from tests.git.servers import git
from tests.git.steps import append, checking, contents, opened, receive, remote_tip
from tests.world import remove_tree


def commit_with_git(remote, files, branch="main"):
    work = Path(tempfile.mkdtemp(dir="."))
    git(".", "clone", "-q", remote.path, work)
    for name, data in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(data)
    git(work, "add", "-A")
    git(work, "commit", "-qm", "By git")
    git(work, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")


def objects_in(folder):
    return set(git(folder, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split())


def test_files_reach_another_device_and_git(remote):
    assert remote_tip(remote.url, "a") is None
    assert receive(remote.url) == {}
    files = {"device.json": b"{}", "memory/1.jsonl": "é\r\n".encode(), "memory.x": b"", "blobs/ü": b"\0\xff"}
    append(remote.url, "a", files)
    tip = append(remote.url, "b", {"note": b"b"})

    expected = {f"a/{name}": data for name, data in files.items()} | {"b/note": b"b"}
    assert receive(remote.url) == expected
    assert remote_tip(remote.url, "a") == tip == git(remote.path, "rev-parse", "main")
    for folder in (remote.path, "reader/repository.git", "a/repository.git"):
        git(folder, "fsck", "--strict")
    git(".", "clone", "-q", remote.path, "clone")
    assert {name: Path("clone/devices", name).read_bytes() for name in expected} == expected
    assert git(remote.path, "log", "--format=%an %cn %s").splitlines() == ["memsync memsync Add"] * 2


def test_the_cache_answers_without_the_remote(remote):
    tip = append(remote.url, "a", {"note": b"1"})
    remove_tree(remote.path)
    with opened(remote.url, "a") as repository:
        assert (repository.tip, contents(repository)) == (tip, {"a/note": b"1"})
        repository.forget()
        assert (repository.tip, contents(repository)) == (None, {})
    assert objects_in("a/repository.git") == set()


def test_a_push_replaces_its_folders_and_nothing_else(remote):
    commit_with_git(
        remote, {"README": b"r", "devices/notes.txt": b"n", "devices/a/old": b"o", "devices/b/x": b"x"}
    )
    commit_with_git(remote, {"devices/c/x": b"x"})
    with opened(remote.url, "a") as repository:
        repository.fetch()
        assert set(repository.folders()) == {"a", "b", "c"}
        repository.push({"a": {"new": b"n"}, "c": {}}, "Replace")
    listed = git(remote.path, "ls-tree", "-r", "--name-only", "main").split()
    assert listed == ["README", "devices/a/new", "devices/b/x", "devices/notes.txt"]


@pytest.mark.parametrize("rewrite", [False, True])
def test_a_stale_push_changes_nothing(remote, rewrite):
    for number in range(2):  # First against an empty remote, then against an older tip.
        with opened(remote.url, "a") as repository:
            seen = repository.fetch()
            winner = append(remote.url, "b", {f"{number}": b"b"})
            with pytest.raises(MovedError):
                repository.push({"a": {"note": b"a"}}, "Late", rewrite=rewrite)
            assert (repository.tip, git(remote.path, "rev-parse", "main")) == (seen, winner)


def test_racing_writers_lose_nothing(remote):
    def write(device):
        for number in range(5):
            append(remote.url, device, {f"{number}": f"{device}{number}".encode()})

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abcd"))
    assert receive(remote.url) == {f"{d}/{n}": f"{d}{n}".encode() for d in "abcd" for n in range(5)}
    assert git(remote.path, "rev-list", "--count", "main") == "20"
    git(remote.path, "fsck", "--strict")


@pytest.mark.parametrize("how", ["reset", "emptied"])
def test_a_remote_that_went_back_gets_the_old_blobs_again(remote, how):
    first = append(remote.url, "a", {"1": b"one"})
    append(remote.url, "a", {"2": b"two"})
    if how == "reset":
        git(remote.path, "update-ref", "refs/heads/main", first)
        git(remote.path, "gc", "-q", "--prune=now")
    else:
        remove_tree(remote.path)
        create_bare(remote.path)
    with opened(remote.url, "a") as repository:
        mine = repository.files(repository.folders()["a"])
        assert repository.fetch() == (first if how == "reset" else None)
        assert contents(repository) == ({"a/1": b"one"} if how == "reset" else {})
        repository.push({"a": mine}, "Again")
    git(remote.path, "fsck", "--strict")
    assert receive(remote.url) == {"a/1": b"one", "a/2": b"two"}


def test_another_default_branch_is_left_alone(remote):
    git(remote.path, "symbolic-ref", "HEAD", "refs/heads/master")
    commit_with_git(remote, {"README": b"r"}, "master")
    assert remote_tip(remote.url, "a") is None
    append(remote.url, "a", {"note": b"1"})
    assert receive(remote.url) == {"a/note": b"1"}
    assert git(remote.path, "ls-tree", "--name-only", "HEAD") == "README"


def test_a_rewrite_drops_the_old_objects(remote):
    commit_with_git(remote, {"README": b"r"})
    foreign = git(remote.path, "rev-parse", "main")
    append(remote.url, "a", {"kept": b"kept", "gone": b"gone"})
    receive(remote.url)
    with opened(remote.url, "a") as repository:
        files = repository.files(repository.folders()["a"])
        gone = files.pop("gone")
        tip = repository.push({"a": files}, "Purge", rewrite=True)
        assert gone not in objects_in("a/repository.git")
    assert git(remote.path, "rev-list", "main").split() == [tip, foreign]
    assert git(remote.path, "show", "main:README") == "r"
    git(remote.path, "fsck", "--strict")
    assert receive(remote.url) == {"a/kept": b"kept"}
    assert gone not in objects_in("reader/repository.git")


def test_a_rewrite_that_makes_the_same_commit_succeeds(remote, monkeypatch):
    monkeypatch.setattr(trees, "time", SimpleNamespace(time=lambda: 1_800_000_000))
    tip = append(remote.url, "a", {"note": b"1"})
    with opened(remote.url, "a") as repository:
        assert repository.push({}, "Add", rewrite=True) == tip
    assert receive(remote.url) == {"a/note": b"1"}


def test_history_has_every_version_once(remote):
    first = append(remote.url, "a", {"note": b"one"})
    second = append(remote.url, "a", {"note": b"two", "copy": b"one"})
    commit_with_git(remote, {"side": b"side"}, "side")
    git(remote.path, "tag", "-am", "Tagged", "v1", first)
    side, tag = git(remote.path, "rev-parse", "side", "v1").split()
    with opened(remote.url, "reader") as repository:
        found = list(repository.history())
    messages = [
        (first, "", b"Add\n"),
        (second, "", b"Add\n"),
        (side, "", b"By git\n"),
        (tag, "", b"Tagged\n"),
    ]
    files = [(first, "devices/a/note", b"one"), (second, "devices/a/note", b"two"), (side, "side", b"side")]
    assert sorted(found) == sorted(messages + files)
    assert not list(Path("reader").rglob("*.pack"))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


DAMAGE = {
    "flipped": ("*.pack", flip_a_byte),
    "empty pack": ("*.pack", lambda path: path.write_bytes(b"")),
    "short index": ("*.idx", lambda path: os.truncate(path, 100)),
    "no index": ("*.idx", Path.unlink),
    "no objects": ("objects", shutil.rmtree),
    "bad ref": ("main", lambda path: path.write_bytes(b"\xff")),
    "stale lock": ("main", lambda path: path.with_suffix(".lock").touch()),
}


def test_a_damaged_cache_is_rebuilt(remote):
    expected = {"a/big": os.urandom(50_000)}
    append(remote.url, "a", {"big": expected["a/big"]})
    for name, (pattern, damage) in DAMAGE.items():
        for moved in (False, True):
            receive(remote.url)
            for path in list(Path("reader").rglob(pattern)):
                path.chmod(0o700)
                damage(path)
            if moved:
                append(remote.url, "a", {name: name.encode()})
                expected[f"a/{name}"] = name.encode()
            assert receive(remote.url) == expected, name


def test_a_repair_does_not_hide_that_the_remote_moved(remote):
    append(remote.url, "a", {"big": os.urandom(50_000)})
    with opened(remote.url, "a") as repository:
        files = repository.files(repository.folders()["a"])
    flip_a_byte(next(Path("a").rglob("*.pack")))
    append(remote.url, "b", {"note": b"b"})
    with opened(remote.url, "a") as repository:
        assert len(repository.read(files["big"])) == 50_000
        with pytest.raises(MovedError):
            repository.push({"a": files}, "Unaware")


def test_packs_stay_few(remote, monkeypatch):
    monkeypatch.setattr(store, "MAX_PACKS", 4)
    for number in range(16):
        append(remote.url, "ab"[number % 2], {f"{number}": b"%d" % number})
    assert len(list(Path("a").rglob("*.pack"))) <= 4
    git("a/repository.git", "fsck", "--strict")
    assert len(receive(remote.url, "a")) == 16


def test_a_fetch_carries_on_from_a_tip_check(remote):
    tip = append(remote.url, "a", {"note": b"1"})
    with checking(remote.url, "b") as check, opened(remote.url, "b") as repository:
        assert check.tip() == repository.fetch(check) == check.tip() == tip
        assert contents(repository) == {"a/note": b"1"}
        later = append(remote.url, "a", {"note": b"2"})
        assert repository.fetch(check) == later


@pytest.mark.parametrize(("limit", "value"), [("MAX_FETCH", 15_000), ("MAX_FETCH_OBJECTS", 3)])
def test_a_fetch_past_a_limit_is_refused(remote, monkeypatch, limit, value):
    append(remote.url, "a", {"1": b"1" * 10_000, "2": b"2" * 10_000})
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(RemoteError, match="more than memsync will fetch"):
        receive(remote.url)
    assert os.listdir("reader/repository.git/objects/pack") == []


@pytest.mark.parametrize("packed", [False, True])
def test_an_oversized_file_stops_nothing_else(remote, monkeypatch, packed):
    large = os.urandom(10_000)
    append(remote.url, "a", {"large": large, "similar": large + b"more", "small": b"1"})
    if packed:
        git(remote.path, "repack", "-adfq")
    monkeypatch.setattr(limits, "MAX_OBJECT", 9_000)
    for turn in (b"2", b"3"):
        with opened(remote.url, "b") as repository:
            repository.fetch()
            files = repository.files(repository.folders()["a"])
            assert repository.read(files["small"]) == b"1"
            for name in ("large", "similar"):
                with pytest.raises(limits.OversizedError):
                    repository.read(files[name])
            repository.push({"b": {"note": turn}}, "Add")
            repository.repack()
    assert git(remote.path, "cat-file", "-s", "main:devices/a/large") == "10000"
    git(remote.path, "fsck", "--strict")


def test_a_check_older_than_the_cache_does_not_turn_it_back(remote):
    append(remote.url, "a", {"note": b"1"})
    with checking(remote.url, "a") as check:
        check.tip()
        later = append(remote.url, "a", {"note": b"2"})
        with opened(remote.url, "a") as repository:
            assert repository.fetch(check) == later
