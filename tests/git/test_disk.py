import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memsync.errors import MemsyncError, UnreadableError
from memsync.git import disk, limits
from memsync.git import objects as store
from memsync.git.bare import create_bare
from memsync.git.failures import RemoteError
from memsync.system.lock import Lock
from tests.git.servers import git
from tests.git.steps import append, opened, receive, refusal, remote_tip
from tests.git.test_repository import commit_with_git, objects_in


def test_a_missing_folder_is_offline_and_another_folder_is_not():
    assert refusal("unmounted/memory.git").offline
    Path("mount").mkdir()
    assert refusal("mount").offline
    Path("mount/file").touch()
    for path in ("mount", "mount/file"):
        error = refusal(path)
        assert "no git repository" in str(error) and not error.offline
    with pytest.raises(RemoteError, match="holds other files"):
        create_bare("mount")


def test_a_checked_out_main_is_refused():
    git(".", "init", "-qb", "main", "work")
    assert "checked out" in str(refusal("work"))
    git("work", "switch", "-qc", "other")
    append("work", "a", {"note": b"1"})
    with opened("work", "a") as repository, pytest.raises(RemoteError, match="working tree"):
        repository.push({}, "Purge", rewrite=True)
    git("work", "worktree", "add", "-q", "../second", "main")
    assert "checked out" in str(refusal("work"))


def test_a_sha256_repository_is_refused(remote):
    shutil.rmtree(remote.path)
    git(".", "init", "-q", "--bare", "--object-format=sha256", remote.path)
    assert "SHA-256" in str(refusal(remote.url))


def test_a_clone_shows_the_files_when_git_chose_master():
    git(".", "init", "-q", "--bare", "-b", "master", "remote.git")
    append("remote", "a", {"note": b"1"})
    git(".", "clone", "-q", "remote.git", "clone")
    assert Path("clone/devices/a/note").read_bytes() == b"1"


def test_a_repository_that_git_packed(disk_remote):
    tip = append(disk_remote.url, "a", {"1": b"1"})
    git(disk_remote.path, "gc", "-q")
    create_bare(disk_remote.url)
    assert not (disk_remote.path / "refs/heads/main").exists()
    assert remote_tip(disk_remote.path.as_uri(), "a") == tip
    append(disk_remote.url, "b", {"2": b"2"})
    assert receive(disk_remote.url) == {"a/1": b"1", "b/2": b"2"}


def test_a_cache_of_another_remote_is_not_used(disk_remote):
    append(disk_remote.url, "a", {"note": b"1"})
    with opened("elsewhere.git", "a") as repository:
        assert repository.tip is None


def test_the_remote_needs_no_gc(disk_remote):
    for number in range(3 * store.MAX_PACKS):
        append(disk_remote.url, "a", {f"{number}": b"%d" % number})
    assert len(list(disk_remote.path.glob("objects/*/*"))) <= 2 * store.MAX_PACKS
    git(disk_remote.path, "fsck", "--strict")
    assert int(git(disk_remote.path, "rev-list", "--count", "main")) == 3 * store.MAX_PACKS


@pytest.mark.parametrize("packed", [False, True])
def test_a_rewrite_leaves_only_what_a_ref_needs(disk_remote, packed):
    git(disk_remote.path, "config", "core.logAllRefUpdates", "true")
    commit_with_git(disk_remote, {"side": b"side"}, "side")
    commit_with_git(disk_remote, {"devices/a/leak": b"leak"})
    append(disk_remote.url, "a", {"another": b"another leak"})
    if packed:
        git(disk_remote.path, "gc", "-q")
    else:
        git(disk_remote.path, "commit-graph", "write", "--reachable", "--split")  # as `git maintenance` does
    with opened(disk_remote.url, "a") as repository:
        repository.push({"a": {"clean": b"clean"}}, "Purge", rewrite=True)
    needed = {
        line[:40] for line in git(disk_remote.path, "rev-list", "--objects", "main", "side").splitlines()
    }
    assert objects_in(disk_remote.path) == needed
    git(disk_remote.path, "fsck", "--strict")


def test_what_a_killed_push_left_is_cleared(disk_remote, monkeypatch):
    monkeypatch.setattr(disk, "STALE_LOCK", 0.05)
    left = [disk_remote.path / "refs/heads/main.lock", disk_remote.path / "objects/pack/tmp_memsync_1.pack"]
    for path in left:
        path.touch()
    append(disk_remote.url, "a", {"note": b"1"})
    assert not any(path.exists() for path in left)


def test_a_writer_that_never_ends_is_not_waited_for(disk_remote):
    with Lock(str(disk_remote.path / "memsync-turn")):
        assert refusal(disk_remote.url, timeout=0.05).offline


def test_a_damaged_remote_is_named_and_the_cache_is_kept(disk_remote):
    tip = append(disk_remote.url, "refused", {"note": b"1"})
    append(disk_remote.url, "a", {"note": b"2"})
    shutil.rmtree(disk_remote.path / "objects/pack")
    assert "damaged" in str(refusal(disk_remote.url))
    with opened(disk_remote.url, "refused") as repository:
        assert repository.tip == tip


@pytest.mark.parametrize(
    "path",
    [
        "../x",
        "/x",
        "a//b",
        "a/",
        ".git/config",
        "a/.GIT",
        "a\\b",
        "a\0",
        "note/x",
        "note/x/y",
        "git~1. /x",
        "a/" * 40 + "b",
    ],
)
def test_a_bad_path_is_not_pushed(disk_remote, path):
    with pytest.raises(MemsyncError):
        append(disk_remote.url, "a", {"note": b"1", path: b"2"})
    assert remote_tip(disk_remote.url, "a") is None


def test_an_unknown_or_oversized_blob_is_not_pushed(disk_remote, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OBJECT", 1000)
    for content, message in (("1" * 40, "does not have"), (b"x" * 1001, "too large")):
        with pytest.raises(MemsyncError, match=message):
            append(disk_remote.url, "a", {"note": content})
    assert remote_tip(disk_remote.url, "a") is None


def test_one_bad_folder_leaves_the_others_readable(disk_remote, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FOLDER_ENTRIES", 1000)

    def tree(*lines):
        return git(disk_remote.path, "mktree", "--missing", given="".join(line + "\n" for line in lines))

    blob = git(disk_remote.path, "hash-object", "-w", "--stdin", given="text")
    odd = [f"120000 blob {blob}\tlink", f"100644 blob {blob}\t..", f"160000 commit {'1' * 40}\tmodule"]
    deep = wide = good = tree(f"100755 blob {blob}\tnote", *odd)
    for _ in range(limits.MAX_NESTING + 1):
        deep = tree(f"040000 tree {deep}\td")
    for _ in range(9):  # A billion files, in nine small trees.
        wide = tree(*(f"040000 tree {wide}\t{name}" for name in range(10)))
    devices = tree(f"040000 tree {good}\tgood", f"040000 tree {deep}\tdeep", f"040000 tree {wide}\twide")
    commit = git(disk_remote.path, "commit-tree", "-m", "Odd", tree(f"040000 tree {devices}\tdevices"))
    git(disk_remote.path, "update-ref", "refs/heads/main", commit)

    with opened(disk_remote.url, "a") as repository:
        repository.fetch()
        assert repository.files(good) == {"note": blob}
        for folder in (deep, wide):
            with pytest.raises(UnreadableError):
                repository.files(folder)


ENVIRONMENT = "from memsync.system.environment import Environment; here = Environment.current(); "


def imported_by(code):
    program = f"import os, sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", program],
        text=True,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(disk.__file__).parents[2]), *sys.path])},
    )
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stdout.split()}


def test_imports_stay_light(disk_remote, ssh_remote):
    check = ENVIRONMENT + "from memsync.git.tip import TipCheck; TipCheck({!r}, 'a', here).tip()"
    fetch = ENVIRONMENT + "from memsync.git.repository import Repository; Repository({!r}, 'a', here).fetch()"
    assert imported_by(check.format(disk_remote.url)) == {"memsync"}
    assert not imported_by(check.format(ssh_remote.url)) & {"dulwich", "urllib3"}
    assert "urllib3" not in imported_by(fetch.format(ssh_remote.url))
