"""spaces: listing this device's spaces, and removing one."""

from typing import Annotated

from typer import Argument, Typer

from memsync.cli.arguments import DryRun, group
from memsync.cli.home import enter, load_home
from memsync.commands import remove_space
from memsync.commands.spaces import claimed_by
from memsync.errors import UsageError
from memsync.system.environment import DEFAULT_SPACE
from memsync.terminal import confirm, emit, say, warn

app = Typer()
spaces_app = group(
    app, "spaces", "List or remove spaces: memories with a repository of their own.", default="list"
)


@spaces_app.command("list")
def list_() -> None:
    """List the spaces, with their remotes and what each claims."""
    enter(DEFAULT_SPACE)
    home = load_home()
    rows, lines = [], []
    for name, config in sorted(home.spaces.configs.items()):
        if config.remote:
            claims = {"projects": home.spaces.projects.get(name, []), "folders": home.spaces.folders(name)}
            rows.append({"name": name or DEFAULT_SPACE, "remote": config.remote, **claims})
            what = ", ".join(claimed_by(home, name)) or "all that no other space claims"
            lines += [f"{name or DEFAULT_SPACE:<12} {config.remote}", f"{'':<12} {what}"]
    emit(rows, *lines or ["There is none; run `memsync setup`."])


@spaces_app.command()
def remove(name: Annotated[str, Argument(help="A named space.")], dry_run: DryRun = False) -> None:
    """Remove a space and its data from this device. Its remote and your agents' files stay."""
    if name in ("", DEFAULT_SPACE):
        raise UsageError("the default space cannot be removed; see `memsync uninstall`")
    enter(name)
    home = load_home()
    lost, kept = remove_space.only_here(home), remove_space.projects_of(home)
    if lost:
        warn("These exist only on this device, and would be lost:", "bold")
    for line in lost:
        warn(f"  {line}", "")
    if not lost:
        say("All of it is in its repository.")
    removes = not dry_run and confirm(f"Remove the space {name} from this device?", default=False)
    if removes:
        remove_space.remove(home)
        say(f"Removed {name}. Its repository and your agents' files stay.")
        if kept:
            say(f"These are under `keep_local` now, so that no other space gets them: {', '.join(kept)}")
    emit({"name": name, "removed": removes, "only_here": lost, "keep_local": kept})
