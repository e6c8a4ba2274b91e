"""A remote on disk gets no `git gc` from anyone, so pushes keep it tidy."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from dulwich.objects import Blob
from dulwich.pack import full_unpacked_object

from memsync.git import disk
from memsync.git import objects as store
from memsync.git.failures import RemoteError
from tests.git.servers import git
from tests.git.steps import append, opened, receive


def packs(remote):
    return set(remote.path.glob("objects/pack/*.pack"))


def repack(remote):
    with opened(remote.url, "a") as repository:
        repository.repack()


def test_joining_keeps_every_object_once_deltas_included(disk_remote):
    text = os.urandom(5000)
    for number in range(3):
        append(disk_remote.url, "a", {"note": text + bytes([number])})
    git(disk_remote.path, "repack", "-adfq", "--no-write-bitmap-index")
    assert "chain length" in git(disk_remote.path, "verify-pack", "-s", *packs(disk_remote))
    for content in (b"again", b"other", b"again"):
        append(disk_remote.url, "a", {"second": content})
    before = git(disk_remote.path, "cat-file", "--batch-all-objects", "--batch-check")
    repack(disk_remote)
    (pack,) = packs(disk_remote)
    git(disk_remote.path, "index-pack", "--strict", "--verify", pack)
    git(disk_remote.path, "fsck", "--strict")
    assert git(disk_remote.path, "cat-file", "--batch-all-objects", "--batch-check") == before


def test_a_damaged_pack_is_not_joined(disk_remote):
    append(disk_remote.url, "a", {"note": os.urandom(5000)})
    (pack,) = packs(disk_remote)
    append(disk_remote.url, "a", {"note": b"small"})
    data = bytearray(pack.read_bytes())
    data[2500] ^= 1
    pack.write_bytes(data)
    before = packs(disk_remote)
    with pytest.raises(RemoteError):
        repack(disk_remote)
    assert packs(disk_remote) == before


def test_a_reader_does_not_see_a_pack_that_is_being_written(disk_remote):
    reader, blob = store.Store(disk_remote.url), Blob.from_string(b"text")

    def slowly():
        assert os.listdir(reader.pack_dir) and reader.packs == []
        yield full_unpacked_object(blob)

    store.Store(disk_remote.url).write_pack(1, slowly())
    with closing(reader):
        assert reader[blob.id] == blob


def test_a_push_leaves_large_packs_alone(disk_remote, monkeypatch):
    monkeypatch.setattr(store, "MAX_PACKS", 2)
    monkeypatch.setattr(disk, "LARGE_PACK", 10_000)
    for number in range(3):
        append(disk_remote.url, "a", {f"large{number}": os.urandom(11_000)})
    large = packs(disk_remote)
    for number in range(6):
        append(disk_remote.url, "a", {"note": bytes([number])})
    assert len(large) == 3 and large < packs(disk_remote) and len(packs(disk_remote)) <= 5


def test_readers_and_writers_go_on_while_packs_are_joined(disk_remote, monkeypatch):
    monkeypatch.setattr(store, "MAX_PACKS", 1)

    def work(device):
        for number in range(10):
            append(disk_remote.url, device, {str(number): f"{device}{number}".encode()})
            assert f"{device}/{number}" in receive(disk_remote.url, f"new-{device}{number}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, "abc"))
    assert len(receive(disk_remote.url)) == 30
    git(disk_remote.path, "fsck", "--strict")
