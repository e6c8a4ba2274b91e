"""An upgrade alone enables no agent: it would publish that agent's files, and write into them, unasked."""

from memsync.agents import AGENTS, FIRST
from memsync.home import Home
from memsync.reports import Report
from memsync.store.store import Store

_KNOWN = "built-in providers"


def leave_new_agents_off(home: Home, store: Store) -> Report:
    """Those that this version has learnt, and that are here already. One that comes later is detected."""
    agents, report = home.agents, Report()
    known = store.state.get(_KNOWN)
    if known == list(AGENTS):
        return report
    if known is None:  # a state that is new, or the first release's
        known = FIRST if store.slots.knows_any([home.paths.home]) else AGENTS
    settings = home.config.get("providers", {})
    new = [agent for agent in agents.enabled if agent.id not in known and agent.id not in settings]
    if new:
        changes: dict[tuple[str, ...], bool] = {("providers", agent.id): False for agent in new}
        home.config.change(changes)
        if not store.state.dry_run:
            home.config.save(changes)
        agents.enabled = [agent for agent in agents.enabled if agent not in new]
    for agent in new:
        text = f"memsync can now sync {agent.title}, and has left it off. To enable it"
        report.news(text, f"memsync setup --providers {agent.id}", standing=True)
    store.state.set(_KNOWN, list(AGENTS))
    return report
