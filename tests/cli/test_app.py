from importlib import import_module

import typer

from memsync import __version__
from memsync.cli.app import COMMANDS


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
