"""Rules of the source's layout that import-linter cannot state."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

from memsync.agents import AGENTS

ROOT = Path(__file__).parents[1]
SOURCE = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in (ROOT / "memsync").rglob("*.py")
}
TREES = {module: ast.parse(text) for module, text in SOURCE.items()}

# What may be imported inside a function. The libraries take longer to load than some commands take to run.
HEAVY = ["dulwich", "urllib3", "cryptography", "tomlkit", "platformdirs", "ctypes", "concurrent.futures"]
HEAVY += ["http.client", "urllib.parse", "urllib.request", "subprocess", "signal", "psutil"]
HEAVY += ["memsync.redact", "memsync.workspace.cleaning"]  # re2
HEAVY += [f"memsync.git.{name}" for name in ("repository", "network", "https", "route", "wire")]
HEAVY += ["truststore", "memsync.git.hosting"]  # only some remotes need these
HEAVY += ["memsync.exchange.rewrite"]  # only a purge or a conversion needs it
HEAVY += ["memsync.agents.installed"]  # every agent's rows
HEAVY += ["memsync.formats.syntax"]  # Python's and XML's parsers
HEAVY += ["memsync.sync.inlining"]  # only a change near an instruction file needs it
HEAVY += ["memsync.sync.repairs"]  # only edits that were made side by side need it
HEAVY += ["memsync.places.restrictions", "memsync.sync.looser.tighten"]  # when a server or skill changes
HEAVY += ["memsync.sync.steps"]  # each joins only the passes that need it
HEAVY += ["memsync.places.added"]  # only a device with added paths needs it
HEAVY += ["memsync.places.settings.keeper", "memsync.places.settings.approval"]  # every known key
HEAVY += ["memsync.places.settings.version"]  # only when a settings file is read
HEAVY += ["memsync.places.settings.needs"]  # only when a file is to be deleted
HEAVY += [
    "memsync.places.prompts",
    "memsync.formats.prompts.translation",
    "yaml",
]  # only subagents and commands
HEAVY += ["memsync.places.settings.beside", "memsync.places.settings.extensions"]  # few homes have these
HEAVY += ["memsync.formats.servers.counterparts", "memsync.places.values.servers"]  # when a server changes
HEAVY += ["memsync.memory.semantic", "onnxruntime", "tokenizers", "numpy", "huggingface_hub"]  # an extra
HEAVY += ["memsync.handoff", "memsync.git.side"]  # only while a session has been handed off
OF_ONE_SYSTEM = ["fcntl", "msvcrt"]
# A source loads its steps only on a device that uses it.
DISPATCHING = (
    "memsync.__main__",
    "memsync.fast",
    "memsync.cli",
    "memsync.terminal",
    "memsync.claude_mem.source",
    "memsync.memory.source",
)


def within(module, *packages):
    return any(module == each or module.startswith(each + ".") for each in packages)


def imported(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        return [name if name in SOURCE else node.module for name in names]
    return []


def modules_with(pattern, *, outside):
    return sorted(m for m, text in SOURCE.items() if re.search(pattern, text) and not within(m, *outside))


def test_there_is_no_import_cycle_even_inside_functions():
    graph = {
        module: {name for node in ast.walk(tree) for name in imported(node)} for module, tree in TREES.items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(SOURCE)


def test_imports_are_at_the_top_except_to_dispatch_or_to_load_a_heavy_library():
    late = {
        (module, name)
        for module, tree in TREES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef) and not within(module, *DISPATCHING)
        for node in ast.walk(function)
        for name in imported(node)
        if not within(name, *HEAVY, *OF_ONE_SYSTEM)
    }
    assert sorted(late) == []


def test_start_up_tricks_stay_in_one_package():
    assert (
        modules_with(r"import marshal|TYPE_CHECKING = |(?m:^(import|from) _[a-z])", outside=["memsync.fast"])
        == []
    )


def test_only_entry_points_read_the_environment():
    reading = r"os\.environ|os\.getenv|getcwd|expanduser|Path\.(home|cwd)|sys\.argv|Environment\.current"
    reading += r"|Paths\.find|known_paths"  # platformdirs reads the variables of the process
    entry_points = ["memsync.__main__", "memsync.cli", "memsync.terminal", "memsync.memory.serve"]
    entry_points += [f"memsync.fast.{name}" for name in ("hook", "worker", "scheduled")]
    readers = ["memsync.system.environment", "memsync.fast.snapshot"]
    assert modules_with(reading, outside=entry_points + readers) == []


def test_no_agent_is_named_outside_its_package():
    named = {
        (module, node.value)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in AGENTS and not within(module, "memsync.agents")
    }
    assert sorted(named) == []


def test_no_folder_is_crowded():
    files = Counter(path.parent for path in (ROOT / "memsync").rglob("*.py") if path.name != "__init__.py")
    assert {folder.name: number for folder, number in files.items() if number > 21} == {}


@pytest.mark.parametrize("word", ["stirred", "restless", "shelf", "sieve", "courier", "parcel"])
def test_names_come_from_the_glossary(word):
    assert modules_with(f"(?i){word}", outside=[]) == []
