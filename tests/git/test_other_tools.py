"""Commits and trees that other tools write, and that git itself serves."""

import subprocess

import pytest

from tests.git.servers import git, need
from tests.git.steps import append, opened, receive

SOUND = "A <a@example.invalid> 1700000000 +0000"
SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n \n abcd\n -----END PGP SIGNATURE-----"
USUAL_HEADERS = {
    "signed": f"committer {SOUND}\ngpgsig {SIGNATURE}",
    "encoding": f"committer {SOUND}\nencoding ISO-8859-1\nchange-id abc",
    "long zone": "committer A <a@example.invalid> 1700000000 +051800",
    "no date": "committer A <a@example.invalid>",
    "mergetag": f"committer {SOUND}\nmergetag object {'1' * 40}\n type commit\n tag v1\n \n v1",
}
# dulwich cannot parse these, so it reads them only from a pack on disk.
ODD_HEADERS = {
    "date": "committer A <a@example.invalid> yesterday +0000",
    "zone": "committer A <a@example.invalid> 1700000000 CET",
    "no zone": "committer A <a@example.invalid> 1700000000",
}


def write(remote, kind, data):
    command = [need("git"), "-C", remote.path, "hash-object", "-w", "--literally", "--stdin", "-t", kind]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode().strip()


def tree(remote, *entries):
    parts = (f"{mode} {name}\0".encode() + bytes.fromhex(value) for mode, name, value in entries)
    return write(remote, "tree", b"".join(parts))


def commit(remote, top, header=f"committer {SOUND}"):
    tip = write(remote, "commit", f"tree {top}\nauthor {SOUND}\n{header}\n\nBy a tool\n".encode())
    git(remote.path, "update-ref", "refs/heads/main", tip)
    git(remote.path, "repack", "-qad")
    return tip


def sync_on_top_of(remote, header):
    tip = commit(remote, tree(remote, ("100644", "README", write(remote, "blob", b"r"))), header)
    git(remote.path, "branch", "side", tip)
    append(remote.url, "a", {"note": b"1"})
    assert git(remote.path, "rev-parse", "main^") == tip
    with opened(remote.url, "a") as repository:
        assert (tip, "", b"By a tool\n") in repository.history()
        repository.repack()
        repository.push({}, "Purge", rewrite=True)
    assert receive(remote.url) == {"a/note": b"1"}
    assert git(remote.path, "show", "main:README") == git(remote.path, "show", "side:README") == "r"


@pytest.mark.parametrize("name", USUAL_HEADERS)
def test_a_commit_with_more_headers_is_built_on(remote, name):
    sync_on_top_of(remote, USUAL_HEADERS[name])


@pytest.mark.parametrize("name", ODD_HEADERS)
def test_a_commit_with_an_odd_header_is_built_on(disk_remote, name):
    sync_on_top_of(disk_remote, ODD_HEADERS[name])


def test_odd_entries_are_left_alone(remote):
    blob = write(remote, "blob", b"x")
    odd = [("120000", "link", blob), ("160000", "module", "1" * 40), ("100664", "old", blob)]
    inner = tree(remote, *odd, ("040000", "padded", tree(remote, ("100755", "x", blob))))
    devices = tree(remote, ("040000", "b", inner))
    commit(remote, tree(remote, ("040000", "devices", devices), *odd, ("040000", "padded", inner)))
    before = git(remote.path, "ls-tree", "-r", "main").splitlines()
    append(remote.url, "a", {"note": b"1"})
    assert git(remote.path, "ls-tree", "-r", "main").splitlines()[1:] == before
    assert git(remote.path, "rev-parse", "main:padded", "main:devices/b").split() == [inner, inner]
    assert receive(remote.url) == {"a/note": b"1", "b/old": b"x", "b/padded/x": b"x"}


def test_an_entry_that_git_would_not_check_out_is_neither_read_nor_entered(remote):
    blob = write(remote, "blob", b"x")
    deep = tree(remote, ("100644", "x", blob))
    for _ in range(40):
        deep = tree(remote, ("40000", "d", deep))
    folder = tree(remote, ("40000", ".git", deep), ("100644", "memory/1", blob), ("100644", "note", blob))
    commit(remote, tree(remote, ("40000", "devices", tree(remote, ("40000", "b", folder)))))
    assert receive(remote.url) == {"b/note": b"x"}
