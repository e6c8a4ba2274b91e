"""skill."""

import typer

from memsync.automate import skill
from memsync.cli.home import load_home
from memsync.cli.steps import finish

app = typer.Typer()
skill_app = typer.Typer(help="The skill that teaches agents to use memsync.")
app.add_typer(skill_app, name="skill")


@skill_app.command("install")
def install_skill() -> int:
    """Give the enabled agents the skill, or bring it up to date."""
    home = load_home()
    return finish(home.paths, "Skill", skill.install(home), "updated")


@skill_app.command("uninstall")
def uninstall_skill() -> int:
    """Remove the skill."""
    home = load_home()
    return finish(home.paths, "Skill", skill.uninstall(home), "removed")
