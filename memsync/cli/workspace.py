"""workspace: a project's own memory in `.agents/memory/`."""

from typing import Annotated

from typer import Argument, Option, Typer

from memsync.cli.arguments import Many, group, words
from memsync.cli.home import locate
from memsync.errors import ERROR, MemsyncError, UsageError
from memsync.store.backups import Step
from memsync.terminal import ask, can_ask, confirm, emit, flags, say, warn
from memsync.wording import count
from memsync.workspace import hooks, lint, wiring
from memsync.workspace.checkpoint import checkpoint as take_checkpoint
from memsync.workspace.folder import Workspace

app = Typer()
workspace_app = group(app, "workspace", "Keep a project's working memory in .agents/memory/, for the team.")
hooks_app = group(
    workspace_app, "hooks", "Take checkpoints from the agents' hooks and from git's pre-commit hook."
)

Agents = Annotated[
    Many,
    Argument(metavar="[AGENT]...", help="Agents to tell about it. Default: those with files in the project."),
]
Targets = Annotated[
    Many,
    Argument(
        metavar="[AGENT|git]...", help="Whose hooks. Default: git, and the agents that have a folder here."
    ),
]


def _workspace() -> Workspace:
    environment, paths = locate()
    if not environment.folder:
        raise MemsyncError("the working folder has been removed")
    return Workspace(paths, environment, environment.folder)


def _show(steps: list[Step], verb: str, notes: list[str] | None = None, **more: object) -> int:
    emit({"files": [step._asdict() for step in steps], "notes": notes or [], **more})
    for step in steps:
        readers = f" ({', '.join(step.agents)})" if step.agents else ""
        if step.error:
            warn(f"! {step.path} was left alone: {step.error}")
        elif step.changed or step.agents:
            say(f"{step.path}{readers}: {verb if step.changed else 'in place already'}")
    for note in notes or ():
        warn(f"{note}.")
    return ERROR if any(step.error for step in steps) else 0


def _finish(steps: list[Step], verb: str, notes: list[str] | None = None) -> int:
    if not notes and not any(step.changed or step.error or step.agents for step in steps):
        say("Nothing to do.")
    return _show(steps, verb, notes)


def _asked_agents(choices: str) -> list[str]:
    if flags.yes:
        return [wiring.USUAL]
    if not can_ask():
        raise UsageError(
            f"nothing here shows your agent; run `memsync workspace init AGENT` with one of {choices}, "
            "or add --yes for an AGENTS.md"
        )
    answer = ask(f"Which agents work here ({choices})? Enter alone makes an AGENTS.md:", wiring.USUAL)
    return words(answer.split())


@workspace_app.command()
def init(
    agents: Agents = None,
    with_hooks: Annotated[bool, Option("--hooks", help="Install the checkpoint's hooks too.")] = False,
) -> int:
    """Make .agents/memory/, and point the agents' instruction files at it."""
    workspace, named = _workspace(), words(agents)
    workspace.require_project()
    chosen = named or wiring.detected(workspace) or _asked_agents(", ".join(wiring.ROWS))
    steps, notes = wiring.set_up(workspace, chosen)
    if with_hooks:
        installed = hooks.install(workspace, hooks.targets_for(workspace, named))
        steps, notes = steps + installed, notes + hooks.notes_on(installed)
    code = _finish(steps, "written", notes)
    say('To fill it, ask an agent to follow "First fill" in .agents/memory/instructions.md.')
    return code


@workspace_app.command()
def update() -> int:
    """Refresh memsync's blocks and restore missing files. What you wrote stays."""
    return _finish(wiring.update(_workspace()), "updated")


@workspace_app.command()
def checkpoint() -> int:
    """Record this branch's touched files and commits, from git."""
    steps, skipped = take_checkpoint(_workspace())
    return _finish(steps, "updated", [f"No checkpoint was taken: {skipped}"] if skipped else [])


@workspace_app.command("lint")
def lint_workspace(
    fix: Annotated[
        bool, Option("--fix", help="Link orphans, remove stale files, restore missing ones.")
    ] = False,
) -> int:
    """Find broken links, orphans and the files of branches that are gone."""
    workspace = _workspace()
    steps = lint.fix(workspace, _may_remove) if fix else []
    problems = lint.problems(workspace)
    code = _show(steps, "fixed", problems=[problem._asdict() for problem in problems])
    if any(step.changed for step in steps):
        say(f"What was replaced or removed is in {workspace.paths.show(workspace.backups)}.")
    for problem in problems:
        warn(f"{problem.path}{f':{problem.line}' if problem.line else ''}: {problem.kind}: {problem.message}")
    kinds = {problem.kind for problem in problems}
    if fix and lint.STALE in kinds:
        warn("A stale file whose text is in no commit is removed by `memsync workspace lint --fix --yes`.")
    elif not fix and kinds & lint.FIXABLE:
        warn("`memsync workspace lint --fix` settles orphans, and stale and missing files.")
    say(f"{count(len(problems), 'problem')}." if problems else "No problems.")
    return ERROR if problems else code


def _may_remove(name: str) -> bool:
    question = f"The branch of {name} is gone, and its text is in no commit. Remove it?"
    return (flags.yes or can_ask()) and confirm(question, default=False)


@hooks_app.command()
def install(targets: Targets = None) -> int:
    """Take a checkpoint after writes, at the end of a turn, before compaction and before a commit."""
    steps = hooks.install(_workspace(), words(targets))
    return _finish(steps, "installed", hooks.notes_on(steps))


@hooks_app.command()
def uninstall(targets: Targets = None) -> int:
    """Remove the checkpoint's hooks. Other hooks stay."""
    return _finish(hooks.uninstall(_workspace(), words(targets)), "removed")
