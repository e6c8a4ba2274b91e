"""Listing the conflicts in the items' views, and recording what a person or a strategy decides."""

import orjson

from memsync.errors import MemsyncError
from memsync.kinds import Layout, kind_of
from memsync.model.changes import Conflict
from memsync.model.choices import VERSIONS, Version, unlisted, written
from memsync.model.content import DATA, Content, blob_of
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.places.skills import SKILL_FILE
from memsync.reports import BOTH, Answers, Pending, Report
from memsync.store.store import Store
from memsync.store.texts import difference, text_of

_EDITED_BY_HAND = (Layout.FILES, Layout.NAMED, Layout.FOLDERS, Layout.IMPORTS)
_ELSEWHERE = "only on the device that set it aside"


def settle_conflicts(store: Store, places: list[Place], answers: Answers, narrowed: bool) -> Report:
    """A sync that is `narrowed` to some places asks only about their items."""
    report = Report()
    forked = [key for key in sorted(store.touched) if len(store.items[key].heads) > 1]
    if edited := [key for key in forked if kind_of(key.kind).layout in _EDITED_BY_HAND]:
        from memsync.sync.repairs.stage import repair

        repair(store, edited)
    for key in forked:
        if store.history(key).view().survived:
            report.news(f"{key.label} was deleted in one place and edited in another, so it stays")
    here = {place.id: place for place in places}
    for key in store.items.conflicted():
        files = [here[slot.place].file(slot.name) for slot in store.slots.holding(key) if slot.place in here]
        if not files and narrowed:
            continue
        history = store.history(key)
        choices: dict[str, int | None] = {}
        for conflict in history.view().conflicts:
            pending = _question(store, key, conflict, files[0] if files else "")
            if not (choice := report.ask(pending, answers)):
                continue
            index = None if choice == BOTH else list(pending.options).index(choice)
            if conflict.field == VERSIONS:
                _take(store, key, conflict.sides[index or 0].value)
                choices = {}  # they were about the version that was in use
                break
            choices[conflict.id] = index
        if choices:
            store.add(history.settle(str(key), choices, store.origin(), store.now))
    return report


def is_rival_release(store: Store, place: Place, unit: str) -> bool:
    """Whether this sync has found a skill's instructions changed here, unaware of a change elsewhere."""
    slot = place.slots.get(f"{unit}/{SKILL_FILE}")
    return bool(slot and store.made.intersection(slot.base) and len(store.items[slot.key].heads) > 1)


def _files(store: Store, key: Key, version: Version) -> dict[Key, Content | None] | None:
    """None if they never left their device. Another device wrote the list, so it counts only in its unit."""
    if (named := version.files) is None:
        earlier = written(store.history(key).records.values())
        named = next((each.files for each in earlier if each.files and each.reference == version), None)
    if named is None:
        return None
    files = {key._replace(name=name): content for name, content in named.items()}
    return {each: content for each, content in files.items() if each.whole == key.whole}


def _take(store: Store, key: Key, version: Version) -> None:
    if (files := _files(store, key, version)) is None:
        raise MemsyncError(f"that version is {_ELSEWHERE}; choose it there")
    files = {key: unlisted(store.content(key))} | files
    blobs = (blob_of(content.fields) for content in files.values() if content)
    if not all(store.has_blob(blob) for blob in blobs if blob):
        device = store.device_name(version.origin.device)
        raise MemsyncError(f"a binary file of that version is only on {device}; choose it there")
    for each, content in files.items():
        if content:
            store.put(each, content)
        elif store.is_live(each):
            store.delete(each)


def _differences(store: Store, key: Key, version: Version, show_secrets: bool) -> str:
    def text(each: Key, content: Content | None) -> str:
        return text_of(store, each, content, show_secrets) if content else ""

    if (files := _files(store, key, version)) is None:
        return f"{_ELSEWHERE}\n"
    return "".join(
        f"{each.name}\n"
        + difference(text(each, store.content(each) if store.is_live(each) else None), text(each, content))
        for each, content in files.items()
    )


def _question(store: Store, key: Key, conflict: Conflict, path: str) -> Pending:
    records = [store.history(key).records[side.record_id] for side in conflict.sides]
    versions = [side.value for side in conflict.sides] if conflict.field == VERSIONS else []
    origins = [each.origin for each in versions or records]
    devices = [store.device_name(origin.device) for origin in origins]
    providers = [origin.provider for origin in origins]
    namings = devices, providers, [str(n + 1) for n in range(len(records))]
    labels = next(names for names in namings if len({*names, BOTH}) == len(names) + 1)
    options = {label: f"the version from {label} is kept" for label in labels}
    if conflict.field is None:
        options[BOTH] = "both lines are kept"
        summary = f"{key.label}: {' and '.join(labels)} changed the same line; both versions are there"
    elif versions:
        outcome = f"the version from {labels[0]} is in use"
        summary = f"{key.whole.label}: the changes of {' and '.join(labels)} do not fit together; {outcome}"
    else:
        what = "it" if conflict.field == DATA else f"`{conflict.field.removeprefix('head.')}`"
        outcome = f"the one from {labels[0]} is in use"
        summary = f"{key.label}: {' and '.join(labels)} both changed {what}; {outcome}"
    sides = list(zip(records, labels, strict=True))
    mine = [label for origin, label in zip(origins, labels, strict=True) if origin.device == store.device.id]
    theirs = [label for label in labels if label not in mine]
    aliases = {str(number + 1): label for number, label in enumerate(labels)}
    aliases |= {word: one[0] for word, one in (("mine", mine), ("theirs", theirs)) if len(one) == 1}

    def detail(show_secrets: bool) -> str:
        if versions:
            others = zip(labels[1:], versions[1:], strict=True)
            return "".join(f"{name}: {_differences(store, key, v, show_secrets)}" for name, v in others)
        values = [
            side.value if isinstance(side.value, str) else orjson.dumps(side.value).decode()
            for side in conflict.sides
        ]
        return "".join(f"{label}: {value.rstrip()}\n" for label, value in zip(labels, values, strict=True))

    latest = max(sides, key=lambda pair: (pair[0].at, pair[0].id))[1]
    latest = latest if conflict.field is None else labels[0]
    return Pending("conflict", key, summary, options, conflict.id, detail, aliases, latest, path)
