"""The bundled skill, which teaches an agent to use memsync. It belongs to the version, so it never syncs."""

import contextlib
import os
from importlib.resources import files
from itertools import combinations

from memsync.agents.installed import Agents
from memsync.agents.lookup import expand
from memsync.automate.steps import Editor, Step
from memsync.errors import UnwritableError
from memsync.system.config import Config
from memsync.system.paths import Paths

_MARK = b"Written by `memsync skill install`"


def bundled() -> bytes:
    return files("memsync.automate").joinpath("SKILL.md").read_bytes()


def install(paths: Paths, config: Config, *, dry_run: bool = False) -> list[Step]:
    agents, editor = Agents(config, paths.home, os.environ), Editor(paths, dry_run=dry_run)
    readers = _readers(agents, [provider.id for provider in agents.enabled], creatable=True)
    chosen = _fewest(readers)
    steps = [editor.edit(path, tuple(readers[path]), _ours) for path in chosen]
    return steps + _remove(agents, editor, but=chosen)  # an agent lists a second copy twice


def uninstall(paths: Paths, config: Config, *, dry_run: bool = False) -> list[Step]:
    return _remove(Agents(config, paths.home, os.environ), Editor(paths, dry_run=dry_run), but=())


def is_installed(paths: Paths, config: Config) -> bool:
    return bool(uninstall(paths, config, dry_run=True))


def _readers(agents: Agents, names: list[str], *, creatable: bool) -> dict[str, list[str]]:
    """The skill's file in each root, the most preferred first, with the agents that would load it."""
    readers: dict[str, list[str]] = {}
    for name in names:
        for row in agents.known[name].rows:
            usable = not row.read_only and (not creatable or (row.create and row.loads))
            if row.kind == "skill" and row.tier == "global" and usable:
                root = os.path.realpath(expand(row.path, agents.roots[name]))
                loading = readers.setdefault(os.path.join(root, "memsync", "SKILL.md"), [])
                loading += [] if name in loading else [name]
    return readers


def _fewest(readers: dict[str, list[str]]) -> tuple[str, ...]:
    everyone = {name for names in readers.values() for name in names}
    for size in range(1, len(readers) + 1):
        covers = [
            roots
            for roots in combinations(readers, size)
            if {name for root in roots for name in readers[root]} == everyone
        ]
        if covers:
            return min(covers, key=lambda roots: sum(len(readers[root]) for root in roots))
    return ()


def _ours(old: bytes | None) -> bytes:
    if old is not None and _MARK not in old:
        raise UnwritableError("it is a skill of your own; rename its folder")
    return bundled()


def _remove(agents: Agents, editor: Editor, but: tuple[str, ...]) -> list[Step]:
    steps = []
    for path, names in _readers(agents, list(agents.known), creatable=False).items():
        if path not in but and os.path.isfile(path):
            steps.append(editor.edit(path, tuple(names), lambda old: None if old and _MARK in old else old))
            with contextlib.suppress(OSError):  # it still holds a file
                os.rmdir(os.path.dirname(path))
    return [step for step in steps if step.changed or step.error]
