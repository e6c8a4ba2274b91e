"""Changing the remote by hand, and looking at what a device has stored."""

import json
import random
import string
import subprocess

from memsync.cli.home import load_home
from memsync.git.repository import Repository
from memsync.model.content import Content
from memsync.model.history import History
from memsync.model.records import Origin
from memsync.store.records import to_line
from memsync.sync import pipeline
from memsync.sync.options import Options
from memsync.system.crypto import DeviceKey
from memsync.system.environment import Environment
from memsync.trust.manifest import MANIFEST, Manifest

RULES = ".claude/CLAUDE.md"


def phrase():
    """A secret that no rule finds."""
    return "-".join("".join(random.choices(string.ascii_lowercase, k=5)) for _ in range(3))


def stored(device, text):
    """The files of memsync's own that hold the text, git's packs unpacked."""
    own = [path for path in device.home.rglob("*") if "memsync" in path.relative_to(device.home).parts]
    found = [str(path) for path in own if path.is_file() and text.encode() in path.read_bytes()]
    for objects in (path for path in own if path.name == "objects"):
        command = ["git", "--git-dir", objects.parent, "cat-file", "--batch-all-objects", "--batch"]
        if text.encode() in subprocess.run(command, capture_output=True, check=True).stdout:
            found.append(str(objects))
    return found


def folder_of(world, device):
    with Repository(str(world.remote), str(world.root / "by-hand"), Environment.current()) as repository:
        repository.fetch()
        files = repository.files(repository.folders()[device])
        return {path: repository.read(blob) for path, blob in files.items()}


def put_folder(world, device, files):
    with Repository(str(world.remote), str(world.root / "by-hand"), Environment.current()) as repository:
        repository.fetch()
        repository.push({device: files}, "by hand")


def made_up(key, fields=None, text=""):
    return to_line(History().edit(key, (), Content(fields or {}, text), Origin("0" * 20, "claude-code"), 1))


def stranger(world, lines=(), notices=(), key=None, name="stranger", roots=()):
    """A well-signed folder from a key that nobody trusts."""
    key, files, manifest = key or DeviceKey(), {}, Manifest(name, 1, 1, roots=list(roots))
    for area, content in (("memory", lines), ("notices", notices)):
        manifest.append(files, area, list(content), bytes)
    put_folder(world, key.id, files | {MANIFEST: manifest.signed(key)})
    return key


def put_in_process(device, monkeypatch, contents):
    monkeypatch.setenv("HOME", str(device.home))
    with pipeline.changing(load_home(), Options()) as sync:
        for key, content in contents.items():
            sync.store.put(key, content)
    return sync.report


def key_of(device):
    return DeviceKey(bytes.fromhex(json.loads(device.read(".local/share/memsync/device.key"))["seed"]))


def trust_seen_by(device):
    return {row["name"]: row["trust"] for row in device.json("devices")["devices"]}


def held(device):
    return [each for each in device.pending() if each["kind"] == "held"]
