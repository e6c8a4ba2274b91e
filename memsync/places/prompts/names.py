"""An agent has one subagent or command of a name: its own, else the copy that it has, else the first."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from memsync.errors import UnreadableError, cause
from memsync.model.keys import GLOBAL, Key, Scope
from memsync.places.base import Place
from memsync.places.bind import bind
from memsync.places.prompts.marks import is_echo, mark_of, stem, text_of
from memsync.places.prompts.place import TranslatedPlace
from memsync.reports import Report
from memsync.store.store import Store


class _Offer(NamedTuple):
    place: TranslatedPlace
    name: str
    called: str  # by its key `name`

    @property
    def labels(self) -> set[str]:
        return {self.place.label(self.name), self.called}


def mark_affected(store: Store, places: list[Place]) -> None:
    """A name that a skill or an agent's own file takes, or gives up, decides about a translation.

    So does a setting that switches its original off.
    """
    kinds = {key.kind for key in store.touched if key.scope.startswith("agent:")}
    skills = {key.unit for key in store.touched if key.kind == "skill"}
    for place in (each for each in places if isinstance(each, TranslatedPlace)):
        place.dirty |= "setting" in kinds and bool(place.source.dialect.guards)
        if place.tree:
            continue
        names = store.collection(place.own, place.kind) if skills and place.kind == "command" else ()
        place.dirty |= place.kind in kinds or not skills.isdisjoint(map(place.label, names))


def share_out(store: Store, places: list[Place]) -> Report:
    """Work out which names each of the scanned places of translations passes over."""
    report, taken = Report(), dict[tuple[str, str], set[str]]()
    translated = [place for place in places if isinstance(place, TranslatedPlace) and place.is_usable]
    for place in translated:
        place.passed_over = set(store.collection(place.own, place.kind))
    offers = [offer for place in translated for offer in _offers(store, place, report)]
    # A skill reaches all who read its folder, so they need no copy of their own.
    offers.sort(key=lambda each: (not each.place.target.folders, each.name not in each.place.entries))
    offered = {label for offer in offers for label in offer.labels}
    holders: dict[tuple[TranslatedPlace, str], str] = {}
    refused: dict[tuple[Key, str], list[str]] = {}
    for offer in offers:
        place, name, labels, has = offer.place, offer.name, offer.labels, {}
        for agent in sorted(place.host.readers | place.readers):
            if (its := (f"{place.scan_group} {place.kind}", agent)) not in taken:
                taken[its] = _own_labels(store, place, agent, places, offered)
            has[agent] = taken[its]
        rivals = [agent for agent in has if labels & has[agent]]
        namesake = next((holders[place, each] for each in sorted(labels) if (place, each) in holders), "")
        if place.provider in rivals and not namesake:
            continue
        if why := f"{namesake} has the same name there" if namesake else _objection(offer, rivals):
            refused.setdefault((Key(place.own, place.kind, name), why), []).append(place.show())
        elif name in place.entries or not os.path.lexists(place.file(name)):
            place.passed_over.remove(name)
            holders |= {(place, each): name for each in labels}
            for each in has.values():
                each |= labels
        else:
            _wait_for_file(store, place, place.file(name))
            with contextlib.suppress(OSError):  # a copy whose original was not yet known at the scan
                place.unfinished |= mark_of(place.file(name)) == place.mark(name)
    for (key, why), folders in refused.items():
        report.fact(f"{key.label} is not written to {', '.join(sorted(folders))}: {why}")
    for place in translated:
        place.own_copies()
        place.surplus |= {
            name for name in place.passed_over & place.slots.keys() if store.is_live(place.slots[name].key)
        }
        # So that what a copy gives way to is written in this very sync.
        place.unfinished |= any(
            name in place.entries and not place.is_blocked(name) for name in place.surplus
        )
    return report


def _wait_for_file(store: Store, place: TranslatedPlace, path: str) -> None:
    """Another pass follows if the file that is in a copy's way goes, as when its original has moved."""
    for each in (place.host, *place.neighbours):
        for name, slot in each.slots.items():
            if each.file(name) == path and not each.is_blocked(name) and not store.is_live(slot.key):
                each.unfinished = place.unfinished = True


def _offers(store: Store, place: TranslatedPlace, report: Report) -> Iterator[_Offer]:
    choices, source, settings = store.choices, place.source, place.settings
    if not all(choices.is_mirrored(place.kind, [each], settings) for each in (source.agent, place.provider)):
        return
    for name, item in sorted(store.collection(place.own, place.kind).items()):
        key = Key(place.own, place.kind, name)
        is_wanted = bind(place, name).key and choices.agents_for(
            place.kind, stem(name), place.agents, settings
        )
        if item.deleted or not is_wanted or not place.accepts(name) or _has_left(source.place, key):
            continue
        try:
            translation = place.translation(name, store.content(key))
        except UnreadableError as error:
            report.fact(f"{key.label} is not translated: {cause(error)}")
            if name in place.entries:  # the copy stays as it is until the original is mended
                yield _Offer(place, name, place.label(name))
        else:
            if translation.is_prompt and not is_echo(store, key):
                yield _Offer(place, name, translation.name)


def _has_left(place: Place | None, key: Key) -> bool:
    """Whether git has taken the original away, or now carries what it ignored, or the reverse."""
    if not place or not place.is_usable or place.is_blocked(key.name):
        return False
    return bind(place, key.name).key != key or (key.is_of_checkout and key.name not in place.entries)


def _own_labels(
    store: Store, place: TranslatedPlace, agent: str, places: list[Place], offered: set[str]
) -> set[str]:
    from memsync.formats.prompts.translation import name_in

    dialects = place.home.agents.known[agent].prompt_dialects
    dialect = next((each for each in dialects if each.kind == place.kind and not each.folders), None)
    kinds = ["skill"] if place.kind == "command" else []  # most agents offer a skill as a command too
    kinds += [place.kind] if not dialect or dialect.loads else []
    if place.tree:
        own = (
            each
            for each in places
            if each.tree is place.tree and agent in each.readers and not each.is_translation
        )
        keys = [
            bind(each, name).key or Key("", each.kind, name)
            for each in own
            if each.kind in kinds
            for name in each.entries
        ]
    else:
        collections = [(scope, kind) for scope in (GLOBAL, str(Scope("agent", agent))) for kind in kinds]
        keys = [
            Key(*each, name)
            for each in collections
            for name, item in store.collection(*each).items()
            if not item.deleted
        ]
        keys = [key for key in keys if place.label(key.unit) not in offered or not is_echo(store, key)]
    labels = {place.label(key.unit) for key in keys}
    for key in keys if dialect and dialect.named else ():
        with contextlib.suppress(UnreadableError):
            labels.add(name_in(dialect, text_of(store.content(key))) if dialect else "")
    return labels


def _objection(offer: _Offer, rivals: list[str]) -> str:
    place = offer.place
    known, others = place.home.agents.known, sorted(place.host.readers - place.readers)
    if offer.labels.intersection(place.target.reserved):
        return "it would replace one that comes with the agent"
    if not re.fullmatch(place.target.names, offer.called):
        return "the agent does not accept its name"
    if rivals:
        return f"{', '.join(rivals)} would find it there too, and have two of that name"
    if eager := [
        agent for agent in others if not any(each.obeys_skills for each in known[agent].prompt_dialects)
    ]:
        return f"{', '.join(eager)} would find it there too, and let the model start it"
    return ""
