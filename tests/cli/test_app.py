from importlib import import_module

import pytest
import typer

from memsync import __version__
from memsync.cli.app import COMMANDS
from tests.memory.helpers import joined


def test_the_table_names_each_modules_commands():
    for module in set(COMMANDS.values()):
        declared = typer.main.get_group(import_module(f"memsync.cli.{module}").app).commands
        assert set(declared) == {name for name in COMMANDS if COMMANDS[name] == module}


def test_help_version_and_completion(world):
    (a,) = world.devices("a")
    assert a.run("--version") == f"memsync {__version__}\n"
    assert all(f"\n  {name} " in a.run("--help") for name in ("setup", "search", "claude-mem"))
    words = {"_MEMSYNC_COMPLETE": "complete_bash", "COMP_WORDS": "memsync sta", "COMP_CWORD": "1"}
    assert a.run(env=words).split() == ["status"]
    assert "Did you mean" in a.run("stats", code=64)


@pytest.mark.installed
def test_reading_and_saving_memory_loads_no_sync_engine(world):
    (a,) = joined(world, "a")
    for line in ("save --type fact --topic t tabs", "search tabs", "context", "list", "journal tail", "log"):
        done = a.process(*line.split(), env={"PYTHONPROFILEIMPORTTIME": "1", "MEMSYNC_BACKGROUND": "0"})
        loaded = {row.rpartition(" ")[2] for row in done.stderr.splitlines()}
        assert done.returncode == 0 and "memsync.cli.app" in loaded
        assert not loaded & {"memsync.sync.pipeline", "cryptography", "dulwich"}, line


def test_an_empty_argument_never_stands_for_everything_or_for_the_latest(world):
    (a,) = joined(world, "a")
    a.run("save", "--topic", "ports", "The port is 81", env={"MEMSYNC_BACKGROUND": "0"})
    a.sync()
    before = a.files(), world.commits()
    for line in (
        ("forget", "--topic", "ports", "--before", ""),
        ("forget", "--topic", "ports", "--before="),
        ("undo", ""),
        ("export", ""),
        ("approve", ""),
        ("--provider", ""),
    ):
        assert "is empty" in a.json(*line, "--yes", code=64)["error"], line
    assert (a.files(), world.commits()) == before and "81" in a.run("search", "port", "--topic", "")
