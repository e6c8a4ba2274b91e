"""What a device does with a remote. Its cache is a folder of its name, in the scratch home."""

import pytest

from memsync.errors import UNREACHABLE
from memsync.git.failures import MovedError, RemoteError
from memsync.git.repository import Repository
from memsync.git.tip import TipCheck
from memsync.system.environment import Environment


def opened(url, device, **options):
    return Repository(url, device, Environment.current(), **options)


def checking(url, device, timeout=20):
    return TipCheck(url, device, Environment.current(), timeout)


def remote_tip(url, device, timeout=20):
    with checking(url, device, timeout) as check:
        return check.tip()


def append(url, device, files, **options):
    with opened(url, device, **options) as repository:
        for _ in range(200):
            repository.fetch()
            tree = repository.folders().get(device)
            try:
                return repository.push({device: (repository.files(tree) if tree else {}) | files}, "Add")
            except MovedError:
                continue
    raise AssertionError("the push never got through")


def contents(repository):
    return {
        f"{name}/{path}": repository.read(blob)
        for name, tree in repository.folders().items()
        for path, blob in repository.files(tree).items()
    }


def receive(url, device="reader", **options):
    with opened(url, device, **options) as repository:
        repository.fetch()
        return contents(repository)


def refusal(url, **options):
    """The error that a sync with this remote ends in."""
    with pytest.raises(RemoteError) as caught:
        append(url, "refused", {"note": b"text"}, **options)
    assert caught.value.exit_code == UNREACHABLE
    assert str(caught.value).isprintable()
    return caught.value


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8", newline="\n")
    path.chmod(0o755)
    return path
