"""Adding the checkpoint to a project's hook files and to git's, and removing it."""

from functools import partial

from memsync.agents import AGENTS
from memsync.agents.hooks import with_ours, without_ours
from memsync.errors import UsageError
from memsync.store.backups import Step
from memsync.system import launcher
from memsync.workspace import pre_commit
from memsync.workspace.folder import Workspace

GIT = "git"
_FILES = {agent.id: agent.hooks.project for agent in AGENTS.values() if agent.hooks.project}
TARGETS = (*_FILES, GIT)


def usual_targets(workspace: Workspace) -> list[str]:
    """Git, and the agents whose folders the project has already."""
    found = [agent for agent, file in _FILES.items() if workspace.has(file.sign) or workspace.has(file.path)]
    return [*found, GIT] if workspace.tree.git_dir else found


def targets_for(workspace: Workspace, agents: list[str]) -> list[str]:
    """For `init`: git, and those of the named agents that have hooks."""
    usual = usual_targets(workspace)
    return [each for each in TARGETS if each in agents or (each in usual and (each == GIT or not agents))]


def notes_on(steps: list[Step]) -> list[str]:
    changed = {agent: step.changed for step in steps for agent in step.agents if agent != GIT}
    if not changed:
        return ["For an agent's hooks, name it: `memsync workspace hooks install AGENT`"]
    return [note for agent in changed if changed[agent] and (note := AGENTS[agent].hooks.approval)]


def install(workspace: Workspace, targets: list[str]) -> list[Step]:
    def add(agent: str) -> Step:
        edit = partial(with_ours, _FILES[agent], agent, workspace.environment, False)
        return workspace.edit(_FILES[agent].path, edit, (agent,))

    workspace.require()
    targets = _checked(workspace, targets)
    launcher.link(workspace.environment)
    with workspace.locked():
        return [pre_commit.install(workspace) if each == GIT else add(each) for each in targets]


def uninstall(workspace: Workspace, targets: list[str]) -> list[Step]:
    def remove(agent: str) -> Step:
        return workspace.edit(_FILES[agent].path, partial(without_ours, _FILES[agent]), (agent,))

    workspace.require_project()
    targets = _checked(workspace, targets)
    with workspace.locked():
        steps = [pre_commit.uninstall(workspace) if each == GIT else remove(each) for each in targets]
    return [step for step in steps if step.changed or step.error]


def _checked(workspace: Workspace, targets: list[str]) -> list[str]:
    for target in targets:
        if target not in TARGETS:
            raise UsageError(f"there are no hooks for `{target}`; choose from {', '.join(TARGETS)}")
    return list(dict.fromkeys(targets or usual_targets(workspace)))
