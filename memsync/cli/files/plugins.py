"""plugins."""

from typer import Typer

from memsync.cli.arguments import group
from memsync.cli.home import load_home
from memsync.commands import plugins
from memsync.commands.plugins import Plugin
from memsync.errors import ERROR
from memsync.home import Home
from memsync.reports import Report
from memsync.store.store import opened
from memsync.system.config import require_setup
from memsync.terminal import advise, emit, say, warn
from memsync.wording import first_few

app = Typer()
plugins_app = group(app, "plugins", "See and install the plugins that your agents lack here.", default="list")


@plugins_app.command("list")
def list_missing() -> None:
    """List the plugins that are not installed here, as of the last sync."""
    found = _missing(load_home())
    emit({"missing": [_row(each) for each in found]})
    for line in [*map(described, found)] or ["No plugin is missing."]:
        say(line)


@plugins_app.command()
def install() -> int:
    """Run each agent's own installer for what it lacks."""
    home = load_home()
    rows = _install(home, _missing(home))
    emit({"plugins": rows})
    if not rows:
        say("No plugin is missing.")
    return ERROR if any(row["problem"] for row in rows) else 0


def after_setup(home: Home, report: Report, agreed: list[str]) -> None:
    """Only a plan that named a plugin, and that a person agreed to, runs its installer."""
    found = [] if report.dry_run else [each for each in _missing(home) if not each.by_itself]
    _install(home, [each for each in found if described(each) in agreed])
    if left := [each for each in found if described(each) not in agreed]:
        text = f"Not installed here: {first_few([described(each) for each in left])}"
        advise("", text, "memsync plugins install", "", warns=False)


def _missing(home: Home) -> list[Plugin]:
    require_setup(home.config)
    with opened(home) as store:
        found, problems = plugins.missing(home, store)
    for each in problems:
        warn(f"! {each}")
    return found


def _install(home: Home, found: list[Plugin]) -> list[dict[str, str]]:
    rows = []
    for each in found:
        say(f"Installing {described(each)}")
        if problem := plugins.install(home, each):
            with opened(home) as store:
                problem = plugins.masked(store, problem)
            warn(f"! {each.missing.name} is not installed: {problem}")
        rows.append(_row(each) | {"problem": problem})
    return rows


def _row(plugin: Plugin) -> dict[str, str]:
    return {"agent": plugin.agent.id, "name": plugin.missing.name, "source": plugin.missing.source}


def described(plugin: Plugin) -> str:
    name, source, _ = plugin.missing
    return f"{name} for {plugin.agent.title}{f', from {source}' * bool(source)}"
