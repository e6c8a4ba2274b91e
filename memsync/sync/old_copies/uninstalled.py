"""The first release wrote `true` for every agent that it found, as for those that the user named."""

from memsync.home import Home
from memsync.reports import Report
from memsync.store.store import Store

_MAYBE_FOUND = "providers maybe found"


def follow_uninstalls(home: Home, store: Store) -> Report:
    """Such an agent is left to detection once both its files and its program are gone."""
    agents, report = home.agents, Report()
    written = [name for name, setting in home.config.get("providers", {}).items() if setting is True]
    stored = store.state.get(_MAYBE_FOUND)
    if stored is None:  # a state that is new, or the release's
        stored = [name for name in written if store.slots.knows_any(agents.folders(name))]
    unsure = [name for name in stored if name in written and name not in agents.named]
    gone = [name for name in unsure if not agents.has_trace(name)]
    if gone and len(gone) < len(agents.enabled):
        changes: dict[tuple[str, ...], str] = {("providers", name): "detect" for name in gone}
        home.config.change(changes)
        if not store.state.dry_run:
            home.config.save(changes)
        agents.enabled = [agent for agent in agents.enabled if agent.id not in gone]
        for name in gone:
            text = f"{name} is no longer installed, and is left alone. To have its files made again"
            report.news(text, f"memsync setup --providers {name}", standing=True)
    store.state.set(_MAYBE_FOUND, unsure)
    return report
