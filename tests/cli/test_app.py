from memsync import __version__
from memsync.cli.app import COMMANDS, command_of


def test_the_table_names_each_modules_commands():
    assert {module: set(command_of(module).commands) for module in COMMANDS} == {
        module: set(names.split()) for module, names in COMMANDS.items()
    }


def test_help_version_and_completion(world):
    (a,) = world.devices("a")
    assert a.run("--version") == f"memsync {__version__}\n"
    assert all(f"\n  {name} " in a.run("--help") for name in ("setup", "search", "claude-mem"))
    words = {"_MEMSYNC_COMPLETE": "complete_bash", "COMP_WORDS": "memsync sta", "COMP_CWORD": "1"}
    assert a.run(env=words).split() == ["status"]
    assert "Did you mean" in a.run("stats", code=64)
