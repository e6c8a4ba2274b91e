"""A restriction of a server's tools that another device lifts holds on this one, until its user agrees."""

from typing import Any

from memsync.formats.restrictions import (
    INCLUDE,
    OFF,
    Restriction,
    implies,
    in_fields,
    restored,
    stored,
    with_only,
)
from memsync.model.keys import Key
from memsync.model.view import View
from memsync.places.bind import scopes_of
from memsync.places.entries import ServersPlace
from memsync.places.restrictions.servers import IN_FORCE, in_conflicts, is_same_server, personal_in
from memsync.places.versions import key_of
from memsync.reports import APPROVE, REJECT, Answers, Pending, Report
from memsync.store.store import Store

# For each server: what its item says, what is held besides, which of that is refused, and each copy's.
Memo = dict[str, Any]
_GONE = "restrictions of gone servers"  # in the state, until one comes back under any name


def settle_lifts(store: Store, places: list[ServersPlace], answers: Answers) -> Report:
    report, before = Report(), store.state.get(IN_FORCE, {})
    after = {text: memo for text, memo in before.items() if store.is_live(Key.parse(text))}
    earlier = store.state.get(_GONE, {})
    gone = earlier | {text: memo for text, memo in before.items() if text not in after and any(memo.values())}
    for key, copies in _servers(store, places).items():
        memo = before.get(str(key)) or _still_held(_first(store, key, gone), key, copies, before)
        after[str(key)] = _settled(store, key, copies, memo, answers, report)
    if after != before:
        store.state.set(IN_FORCE, after)
    if gone != earlier:
        store.state.set(_GONE, gone)
    return report


def _servers(store: Store, places: list[ServersPlace]) -> dict[Key, list[tuple[ServersPlace, str]]]:
    """Each with its name in the places that have it, or that it is withheld from."""
    found: dict[Key, list[tuple[ServersPlace, str]]] = {}
    for place in places:
        coming = (name for scope in scopes_of(place) for name in store.collection(scope, place.kind))
        for name in sorted({*place.slots, *coming}):
            if (key := key_of(place, name)) and store.is_live(key):
                found.setdefault(key, []).append((place, name))
    return found


def _first(store: Store, key: Key, gone: dict[str, Memo]) -> Memo:
    """A server is bound by what held when it went, which leaves `gone`, or by its older versions here."""
    fields, history = store.fields(key), store.history(key)
    renamed = (old for old in gone if is_same_server(store.content(Key.parse(old)).fields, fields))
    if memo := gone.pop(str(key), None) or gone.pop(next(renamed, ""), None):
        made = (each for each in history.in_order() if each.id in store.made)
        is_added_here = any(all(history.records[parent].deleted for parent in each.parents) for each in made)
        return memo | {"item": []} if is_added_here else memo  # its own user needs no approval
    views = (history.view(slot.base) for slot in store.slots.holding(key) if slot.base)
    return {"item": [each for view in views for each in _in_view(key, view)]}


def _still_held(
    memo: Memo, key: Key, copies: list[tuple[ServersPlace, str]], before: dict[str, Memo]
) -> Memo:
    """Copies that come to stand for another item, such as one that is kept here, stay as restricted."""
    places = {place.id for place, _ in copies}
    for text, old in before.items():
        if not places.isdisjoint(old.get("copies", ())) and Key.parse(text).name == key.name:
            memo = memo | {name: memo.get(name, []) + old.get(name, []) for name in ("held", "refused")}
            memo["copies"] = old["copies"]
    return memo


def _settled(
    store: Store,
    key: Key,
    copies: list[tuple[ServersPlace, str]],
    memo: Memo,
    answers: Answers,
    report: Report,
) -> Memo:
    now = _in_view(key, store.history(key).view())
    lifted = [each for each in restored(memo.get("held", []) + memo["item"]) if not implies(now, each)]
    held, have = [each for each in lifted if not _is_lifted_here(store, key, each)], {}
    for place, name in copies if held else ():
        # Where the removal of a rule waits, that is the question, and the rule holds for as long.
        held = [each for each in held if not implies(place.guarded.held_by_rules(name), each)]
        if name in place.entries and not place.is_blocked(name):
            have[place.id] = _in_fields(key, place.fields(name))
            had = restored(memo.get("copies", {}).get(place.id, ()))  # the user may lift it by hand
            held = [each for each in held if implies(have[place.id], each) or not implies(had, each)]
    held = _beside(now, held)
    refused = [each for each in held if implies(restored(memo.get("refused", ())), each)]
    if asked := [each for each in held if each not in refused]:
        choice = report.ask(_question(store, key, asked), answers)
        held = [each for each in held if choice != APPROVE or each not in asked]
        refused += asked if choice == REJECT else ()
    for place, _ in copies:
        place.lagging |= bool(held)
    if not held:
        return {"item": stored(now)}
    copied = {place: stored(its) for place, its in have.items()}
    return {"item": stored(now), "held": stored(held), "refused": stored(refused), "copies": copied}


def _beside(now: list[Restriction], held: list[Restriction]) -> list[Restriction]:
    """As they are written together with the item's: several allow-lists make one."""
    lists = (each for each in now if each.kind == INCLUDE)
    together = in_fields(with_only({}, dict.fromkeys([*lists, *held])))
    return [each for each in together if not implies(now, each)]


def _is_lifted_here(store: Store, key: Key, restriction: Restriction) -> bool:
    history = store.history(key)
    return any(
        implies(_in_view(key, history.view(record.parents)), restriction)
        and not implies(_in_view(key, history.view([record.id])), restriction)
        for record in history.in_order()
        if record.id in store.made
    )


def _in_view(key: Key, view: View) -> list[Restriction]:
    return _in_fields(key, view.content.fields) + ([] if key.is_the_teams else in_conflicts(view))


def _in_fields(key: Key, fields: dict[str, Any]) -> list[Restriction]:
    """What a team commits is git's to carry."""
    return [each for each in (personal_in(fields) if key.is_the_teams else in_fields(fields)) if each != OFF]


def _question(store: Store, key: Key, lifted: list[Restriction]) -> Pending:
    records = store.history(key).in_order()
    others = [each.origin.device for each in records if each.origin.device != store.device.id]
    device = store.device_name(others[-1]) if others else "another device"
    summary = f"{key.label} was changed on {device}, and waits here: that allows "
    options = {APPROVE: "allowed here too", REJECT: "restricted as before on this device"}
    return Pending("lift", key, summary + "; ".join(each.without for each in lifted), options, lifted)
