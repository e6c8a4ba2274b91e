"""The agent's name, the user's name and the context line, which every agent is told."""

import os
from typing import Any

import orjson

from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.home import Home
from memsync.memory.notes import pins
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.reports import Report
from memsync.store.backups import Backup
from memsync.store.store import Store
from memsync.system.writes import read_if_there

TABLE = "profile"
RULE = Key(GLOBAL, "rule", "memsync-profile")
_SENTENCES = {"agent_name": "Your name is {}.", "user_name": "The user's name is {}.", "context": "{}"}
_PRESET = "memsync.preset.json"


def lines(store: Store) -> list[str]:
    values = {name: store.fields(Key(GLOBAL, TABLE, name)).get("value") for name in _SENTENCES}
    said = {name: " ".join(value.split()) for name, value in values.items() if isinstance(value, str)}
    return [_SENTENCES[name].format(value) for name, value in said.items() if value]


def for_briefings(home: Home, store: Store) -> dict[str, Any]:
    """What a briefing needs of the config, and which agents load the profile and the notes by themselves."""
    agents = home.agents.enabled if home.config.get("resources.memory", True) else []

    def loading(kind: str, tier: str) -> list[str]:
        rows = [(agent.id, row) for agent in agents for row in agent.rows if row.loads and row.create]
        having = dict.fromkeys(name for name, row in rows if (row.kind, row.tier) == (kind, tier))
        return [name for name in having if store.choices.is_mirrored(kind, [name], None)]

    store.choices.load_tables()
    return {
        "profile": lines(store),
        "pins": pins.pinned(store),
        "budget": home.config.get("hooks.context_budget", 0),
        "have profile": loading("rule", GLOBAL) if store.is_live(RULE) else [],
        "have notes": loading("note", "project-local"),
        "kept notes": _kept_notes(home, store) if store.choices.table("keep") else {},
    }


def _kept_notes(home: Home, store: Store) -> dict[str, list[str]]:
    """The notes that only some agents get, and those agents."""
    notes = (store.collection(*each) for each in store.items.collections() if each[1] == "note")
    known = home.agents.known
    getting = {name: store.choices.agents_for("note", name, known, None) for names in notes for name in names}
    return {name: sorted(agents) for name, agents in getting.items() if len(agents) < len(known)}


def record_rule(store: Store) -> None:
    """The device that changes the profile also updates the rule that holds it, which syncs like any rule."""
    if not any(key.kind == TABLE for key in store.touched):
        return
    text = "".join(f"{line}\n" for line in lines(store))
    live = store.is_live(RULE)
    if text and (not live or store.content(RULE).text != text):
        store.put(RULE, Content({"mode": "always"}, text))
    elif live and not text:
        store.delete(RULE)


def write_presets(home: Home, store: Store, backup: Backup) -> Report:
    """An agent that reads no instruction file gets a preset, for the user to select."""
    report = Report()
    agents = [agent for agent in home.agents.enabled if agent.presets]
    if not agents or not store.collection(GLOBAL, TABLE):
        return report
    prompt = "\n".join(lines(store))
    fields = [{"key": "llm.prediction.systemPrompt", "value": prompt}]
    preset = {"identifier": "@local:memsync", "name": "memsync", "operation": {"fields": fields}}
    new = orjson.dumps(preset | {"load": {"fields": []}}, option=orjson.OPT_INDENT_2) if prompt else None
    digest = Content({"prompt": prompt}).digest
    for agent in agents:
        path = os.path.normpath(os.path.join(agent.presets.format_map(home.agents.roots[agent.id]), _PRESET))
        try:
            old = read_if_there(path)
            # A preset that the agent or the user has changed is kept until the profile changes.
            if old != new and (old is None or store.state.get("preset") != digest):
                backup.replace(path, old, new)
        except (UnreadableError, UnwritableError, OSError) as error:
            report.note(f"{home.paths.show(path)} is not written: {cause(error)}")
    if not report.notes:
        store.state.set("preset", digest)
    return report
