"""The config that makes one checkout's agents share one memory."""

import os

from memsync.agents import AGENTS
from memsync.agents.installed import used_in
from memsync.commands.former import memento
from memsync.commands.spaces import Changes
from memsync.errors import NO_PROVIDER, MemsyncError, UsageError
from memsync.formats import documents
from memsync.git.checkout import find_tree
from memsync.home import Home
from memsync.system.config import PROJECT_CONFIG, Config
from memsync.system.environment import is_within, upwards
from memsync.system.writes import read_if_there, replace_file

_HEADING = (
    b"# memsync keeps these agents' instructions, rules, skills and MCP servers alike in this project.\n"
)


def write_project_config(
    home: Home, providers: list[str], *, force: bool
) -> tuple[str, list[str], list[str]]:
    """Returns the file, the agents that it names, and what else the user should know."""
    paths, agents = home.paths, home.agents
    folder = os.path.realpath(home.environment.folder)
    root = find_tree(folder).root
    if root == paths.home:
        raise UsageError("run `memsync init` in a project; `memsync setup` looks after your home")
    path = os.path.join(root, PROJECT_CONFIG)
    if not is_within(os.path.realpath(path), root):
        raise MemsyncError(f"{path} leads out of this project")
    agents.check(providers)
    old = read_if_there(path)
    if old is not None and not force:
        existing = Config.of_checkout(root)
        names = existing.get("providers", []) if existing else []
        if providers and set(providers) != set(names):
            raise MemsyncError(f"{path} is there already; edit it, or replace it with --force")
        return paths.show(path), names, []
    found = {provider.id for provider in agents.enabled} | used_in(root)
    names = [name for name in AGENTS if name in found and AGENTS[name].has_projects]
    files = (os.path.join(each, memento.FILE) for each in upwards(folder) if is_within(each, root))
    former = next(map(memento.Memento, filter(os.path.isfile, files)), None)
    names = former.providers(names) if former else names
    names = providers or names
    if not names:
        raise MemsyncError("no agent was found; name yours with `memsync init --providers a,b`", NO_PROVIDER)
    settings: Changes = {("providers",): names}
    notes = []
    if former:
        settings |= former.limits() | former.mirroring(names)
        notes.append(f"It has the settings of {paths.show(former.path)}.")
        notes += [f"These have no counterpart: {left}."] if (left := former.untaken()) else []
    replace_file(path, old, documents.edit(_HEADING, "toml", settings))
    return paths.show(path), names, notes
