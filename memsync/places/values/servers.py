"""Fitting a server to one agent's config: its keys are translated, and one that cannot work is refused."""

import re
from dataclasses import replace
from typing import Any

import orjson

from memsync.agents import SERVER_DIALECTS
from memsync.errors import UnwritableError
from memsync.formats.servers import Site
from memsync.formats.servers.counterparts import translated, untranslated
from memsync.formats.servers.rendering import Renderer
from memsync.formats.servers.scripts import missing_script, runs
from memsync.formats.spans import is_texts
from memsync.places.base import Place, Raw
from memsync.places.local_paths import is_typed_here
from memsync.places.versions import key_of
from memsync.store.slots import Slot
from memsync.system.stamp_log import StampLog

Fields = dict[str, Any]
# Words of a switch's name, and the default with which it forbids nothing. The first row that fits counts.
_OPEN = {
    "(?:un|in)(?:safe|secur|auth|restrict|limit)": "",
    "disallow|disable|den[yi]|block|only|restrict|forbid|protect|exclu|filter|list|polic|acl"
    "|safe|sandbox|secur|auth|limit|guard|verif|confirm|approv|redact|mask|dry.?run|no_": "false|no|off|0",
    "allow|enable|permit|include": "true|yes|on|1",
}
# Limits that no secret's name resembles, so that `is_restriction` does not know them.
_LIMIT = r"(?i)(?<![a-z])(?:safe|sandbox(?:ed)?|dry.?run|tools(?:ets)?|no.(?:write|delete|exec)s?)(?![a-z])"
_LIMITING_DEFAULT = r"(?i):-(?:read.?only|restricted|safe|sandbox(?:ed)?|dry.?run)\}"
_WITH_DEFAULT = r"(?:(?:(?<!\S)--|[?&])([\w-]+)[= ])?(\$\{(\w+):-[^}]*\})"  # perhaps after its option


def fitted(place: Place, name: str, fields: Fields, old: Raw | None, site: Site) -> tuple[Fields, list[str]]:
    """The fields to write, and notes on the keys that have no counterpart."""
    dialect, key = SERVER_DIALECTS[place.row.dialect], key_of(place, name)
    if old and key and place.store.is_live(key):
        fields = untranslated(dialect, fields, place.store.fields(key))
    return translated(dialect, SERVER_DIALECTS.values(), fields, site)


def for_agent(place: Place, fields: Fields, site: Site) -> Fields:
    """The fields without the other dialects' keys, once those that have a counterpart are translated."""
    dialect = SERVER_DIALECTS[place.row.dialect]
    fields, own = translated(dialect, SERVER_DIALECTS.values(), fields, site)[0], f"only.{dialect.name}."
    return {key: value for key, value in fields.items() if not key.startswith("only.") or key.startswith(own)}


def lost_limits(place: Place, fields: Fields, names: list[str], site: Site) -> list[str]:
    """Limits like `READ_ONLY` that this dialect cannot hold: in these fields, the arguments or the URL."""
    strict = {each: _without_open_default(each, fields[each]) for each in names}
    renderer = Renderer(SERVER_DIALECTS[place.row.dialect], {"transport": ""} | fields | strict, {}, site)
    limits = (
        each for each in names if _is_limit(each.partition(".")[2], fields[each]) and renderer.loses(each)
    )
    lost = [each.partition(".")[2] for each in limits]
    references = renderer.dialect.references
    if references.variable and not references.has("default"):
        lost += _limiting_defaults(fields)
    return [f"what its {each} forbids" for each in dict.fromkeys(lost)]


def _limiting_defaults(fields: Fields) -> list[str]:
    """The options or variables in the arguments and the URL whose defaults forbid something."""
    words = fields["args"] if is_texts(fields.get("args")) else []
    found = []
    for option, value, variable in re.findall(_WITH_DEFAULT, " ".join([*words, str(fields.get("url", ""))])):
        name = next((each for each in (option, variable) if each and _is_limit(each, value)), "")
        if name and _without_open_default(name, value) == value:
            found.append(name)
    return found


def _is_limit(name: str, value: str) -> bool:
    """By its name, or by a default of one word, as in `${MODE:-read-only}`."""
    from memsync.redact.words import is_restriction  # loads re2

    return is_restriction(name) or bool(re.search(_LIMIT, name) or re.search(_LIMITING_DEFAULT, value))


def _without_open_default(name: str, value: str) -> str:
    """An empty default forbids nothing. Nor does that of `READ_ONLY:-false` or `ALLOW_WRITE:-true`."""
    default = next((its for words, its in _OPEN.items() if re.search(words, name.lower())), "")
    return re.sub(rf"(?i)\A(\$\{{\w+):-(?:{default})?\}}\Z", r"\1}", value)


def refuse_if_broken(
    place: Place, name: str, fields: Fields, old: Raw | None, site: Site, stamps: StampLog | None
) -> None:
    """An entry that is like this already may change, and one that is typed here is meant for this device."""
    before, key = orjson.loads(old.data) if old else {}, key_of(place, name)
    for agent in (place.home.agents.known[each] for each in place.agents):
        if runs(agent.as_server, fields) and not runs(agent.as_server, before):
            raise UnwritableError(f"it is {agent.title} itself")
    if (script := missing_script(fields, site)) and not missing_script(before, site):
        store = place.store
        if not (old and key and is_typed_here(store, key, "args", store.fields(key).get("args"))):
            if stamps:
                stamps.add(script, group=place.scan_group)
            shown = "" if store.finder.find(script) else f" {place.home.paths.show(script)}"
            raise UnwritableError(f"its script{shown} is not on this device")


def translate_old_copies(place: Place, site: Site) -> None:
    """Mend the entries that an earlier release left without a key or a word about it, or made in error."""
    dialect, due = SERVER_DIALECTS[place.row.dialect], {}
    for name, slot in place.slots.items():
        if _is_a_mirror_of_itself(place, slot):
            place.surplus.add(name)
        elif slot.seen is not None and slot.base:
            stored = place.store.content(slot.key, slot.base).fields
            fields, notes = translated(dialect, SERVER_DIALECTS.values(), stored, site)
            if fields.keys() - stored.keys() - slot.seen.keys() or set(notes) - set(slot.notes):
                due[name] = replace(slot)
    place.stale = due | place.stale
    if not due and not place.surplus:
        place.store.state.set(f"translated {place.id}", True)


def _is_a_mirror_of_itself(place: Place, slot: Slot) -> bool:
    """Whether the release gave an agent itself as a server, and nobody has ever written that for it."""
    if slot.made or slot.tracked or not slot.base:
        return False
    fields, known = place.store.content(slot.key, slot.base).fields, place.home.agents.known
    return any(runs(known[each].as_server, fields) for each in place.agents) and not any(
        record.origin.provider in place.agents for record in place.store.history(slot.key).in_order()
    )
