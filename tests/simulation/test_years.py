"""What a sync reads must not grow with an item's age. Checkpoints are made early here."""

import contextlib
import json
import sqlite3

import pytest

from memsync.git.bare import create_bare
from memsync.store import histories
from tests.simulation.device import RULES, STATE, Device

VERSIONS = 24


def run(device, *arguments, stdin=""):
    code, output = device.run(*arguments, stdin=stdin)
    assert code == 0, output
    return output


def change(device, old, new):
    (path,) = device.copies(RULES)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    run(device, "sync")


def text(device):
    return device.copies(RULES)[0].read_text()


def checkpoints(device):
    with contextlib.closing(sqlite3.connect(device.home / STATE / "state.db")) as db:
        return b"".join(data for (data,) in db.execute("SELECT data FROM checkpoints"))


@pytest.fixture
def aged(tmp_path, monkeypatch):
    monkeypatch.setattr(histories, "LAG", 3)
    monkeypatch.setattr(histories, "DUE_AT", 6)
    create_bare(str(tmp_path / "remote.git"))
    a, b = (Device(tmp_path, name, ["claude-code"], 0) for name in "ab")
    a.copies(RULES)[0].parent.mkdir()
    a.copies(RULES)[0].write_text("- tabs\n- the word is marmalade-sky\n- version 0.\n")
    for device in (a, b):
        named = ("--name", device.name, "--providers", "claude-code")
        run(device, "setup", tmp_path / "remote.git", *named, "--no-hooks", "--no-skill", "--yes")
    for number in range(VERSIONS):
        change(a, f"version {number}.", f"version {number + 1}.")
    return a, b


@pytest.fixture
def parsed(monkeypatch):
    lines, parse = [], histories.from_line
    monkeypatch.setattr(histories, "from_line", lambda line: lines.append(line) or parse(line))
    return lines


def test_only_recent_records_are_read_even_with_a_conflict_left_open(aged, parsed):
    a, b = aged
    change(a, "tabs", "spaces")
    change(b, "tabs", "both")  # to a copy that has missed every version
    run(a, "sync")
    assert text(a) == text(b) == f"- spaces\n- both\n- the word is marmalade-sky\n- version {VERSIONS}.\n"
    for number in range(VERSIONS, VERSIONS + 8):
        for device, old, new in ((a, f" {number}.", f" {number + 1}."), (b, "the word", "the word,")):
            parsed.clear()
            change(device, old, new)
            assert 0 < len(parsed) < VERSIONS
    assert "changed the same line" in run(a, "sync") + run(a, "status")
    assert text(a) == text(b)


def test_old_versions_can_be_restored_and_purged(aged):
    a, b = aged
    versions = json.loads(run(a, "log", "--limit", "100", "--json"))
    assert len(versions) == VERSIONS + 1
    run(a, "restore", "CLAUDE.md", "--version", versions[-2]["version"])
    run(b, "sync")
    assert text(a) == text(b) and "version 1.\n" in text(b)
    assert b"marmalade-sky" in checkpoints(a) and b"marmalade-sky" in checkpoints(b)
    run(a, "purge", "--secret", "--yes", stdin="marmalade-sky\n")
    run(b, "sync")
    for device in aged:
        assert b"marmalade-sky" not in (device.home / STATE / "state.db").read_bytes()
        assert b"PURGED" in checkpoints(device)
