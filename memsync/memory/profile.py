"""The agent's name, the user's name and the context line, which every agent is told."""

import os
from typing import Any

from memsync.errors import UnreadableError, UnwritableError, cause
from memsync.model.content import Content
from memsync.model.keys import GLOBAL, Key
from memsync.sync.run import Run

TABLE = "profile"
RULE = Key(GLOBAL, "rule", "memsync-profile")
_SENTENCES = {"agent_name": "Your name is {}.", "user_name": "The user's name is {}.", "context": "{}"}
_PRESET = "memsync.preset.json"


def lines(run: Run) -> list[str]:
    values = {name: run.store.fields(Key(GLOBAL, TABLE, name)).get("value") for name in _SENTENCES}
    said = {name: " ".join(value.split()) for name, value in values.items() if isinstance(value, str)}
    return [_SENTENCES[name].format(value) for name, value in said.items() if value]


def for_briefings(run: Run) -> dict[str, Any]:
    """What a briefing needs of the config, and which agents load the profile and the notes by themselves."""

    def loading(kind: str, tier: str) -> list[str]:
        return [
            provider.id
            for provider in run.agents.enabled
            if run.config.get("resources.memory", True)
            and run.choices.is_mirrored(kind, [provider.id], None)
            and any(
                (row.kind, row.tier) == (kind, tier) and row.loads and row.create for row in provider.rows
            )
        ]

    run.choices.load_tables()
    return {
        "profile": lines(run),
        "budget": run.config.get("hooks.context_budget", 0),
        "have profile": loading("rule", GLOBAL) if run.store.is_live(RULE) else [],
        "have notes": loading("note", "project-local"),
        "kept notes": _kept_notes(run) if run.choices.table("keep", None) else {},
    }


def _kept_notes(run: Run) -> dict[str, list[str]]:
    """The notes that only some agents get, and those agents."""
    shelves = (run.store.shelf(*shelf) for shelf in run.store.items.shelves() if shelf[1] == "note")
    known = run.agents.known
    getting = {name: run.choices.agents_for("note", name, known, None) for shelf in shelves for name in shelf}
    return {name: sorted(agents) for name, agents in getting.items() if len(agents) < len(known)}


def record_rule(run: Run) -> None:
    """The device that changes the profile also changes the rule that says it, which syncs like any rule."""
    if not any(key.kind == TABLE for key in run.store.touched):
        return
    text = "".join(f"{line}\n" for line in lines(run))
    live = run.store.is_live(RULE)
    if text and (not live or run.store.history(RULE).view().content.text != text):
        run.put(RULE, Content({"mode": "always"}, text))
    elif live and not text:
        run.delete(RULE)


def write_preset(run: Run) -> None:
    """LM Studio reads no instruction file. It gets a preset, for the user to select."""
    if "lm-studio" not in run.report.providers or not run.store.shelf(GLOBAL, TABLE):
        return
    import orjson

    from memsync.system.writes import read_if_there, replace_file

    path = os.path.join(run.agents.roots["lm-studio"]["root"], "config-presets", _PRESET)
    prompt = "\n".join(lines(run))
    fields = [{"key": "llm.prediction.systemPrompt", "value": prompt}]
    preset = {"identifier": "@local:memsync", "name": "memsync", "operation": {"fields": fields}}
    new = orjson.dumps(preset | {"load": {"fields": []}}, option=orjson.OPT_INDENT_2) if prompt else None
    digest = Content({"prompt": prompt}).digest
    try:
        old = read_if_there(path)
        # A preset that LM Studio or the user has changed stands until the profile does.
        if old != new and (old is None or run.state.get("preset") != digest):
            if old is not None:
                run.backup.copy(path, old)
            replace_file(path, old, new)
        run.state.set("preset", digest)
    except (UnreadableError, UnwritableError, OSError) as error:
        run.report.note(f"{run.paths.show(path)} is not written: {cause(error)}")
