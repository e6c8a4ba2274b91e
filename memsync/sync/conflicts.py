"""Listing the conflicts in the items' views, and recording what a person or a strategy decides."""

import orjson

from memsync.model.changes import Conflict
from memsync.model.keys import Key
from memsync.places.base import Place
from memsync.reports import BOTH, Answers, Pending, Report
from memsync.store.store import Store


def settle_conflicts(store: Store, places: list[Place], answers: Answers, narrowed: bool) -> Report:
    """A sync that is `narrowed` to some places asks only about their items."""
    report = Report()
    for key in sorted(store.touched):
        item = store.items.get(key)
        if item and len(item.heads) > 1 and store.history(key).view().survived:
            report.note(f"{key.label} was deleted in one place and edited in another, so it stays")
    here = {place.id: place for place in places}
    for key in store.items.conflicted():
        files = [here[slot.place].file(slot.name) for slot in store.slots.holding(key) if slot.place in here]
        if not files and narrowed:
            continue
        history = store.history(key)
        choices: dict[str, int | None] = {}
        for conflict in history.view().conflicts:
            pending = _question(store, key, conflict, files[0] if files else "")
            if choice := report.ask(pending, answers):
                choices[conflict.id] = None if choice == BOTH else list(pending.options).index(choice)
        if choices:
            store.add(history.settle(str(key), choices, store.origin(), store.now))
    return report


def _question(store: Store, key: Key, conflict: Conflict, path: str) -> Pending:
    records = [store.history(key).records[side.record_id] for side in conflict.sides]
    devices = [store.device_name(record.origin.device) for record in records]
    providers = [record.origin.provider for record in records]
    namings = devices, providers, [str(n + 1) for n in range(len(records))]
    labels = next(names for names in namings if len({*names, BOTH}) == len(names) + 1)
    options = {label: f"the version from {label} is kept" for label in labels}
    if conflict.field is None:
        options[BOTH] = "both lines are kept"
        summary = f"{key.label}: {' and '.join(labels)} changed the same line; both versions are there"
    else:
        what = "it" if conflict.field == "data" else f"`{conflict.field.removeprefix('head.')}`"
        outcome = f"the one from {labels[0]} is in use"
        summary = f"{key.label}: {' and '.join(labels)} both changed {what}; {outcome}"
    sides = list(zip(records, labels, strict=True))
    mine = [label for record, label in sides if record.origin.device == store.device.id]
    theirs = [label for label in labels if label not in mine]
    aliases = {str(number + 1): label for number, label in enumerate(labels)}
    aliases |= {word: one[0] for word, one in (("mine", mine), ("theirs", theirs)) if len(one) == 1}

    def detail(show_secrets: bool) -> str:
        values = [
            side.value if isinstance(side.value, str) else orjson.dumps(side.value).decode()
            for side in conflict.sides
        ]
        return "".join(f"{label}: {value.rstrip()}\n" for label, value in zip(labels, values, strict=True))

    latest = max(sides, key=lambda pair: (pair[0].at, pair[0].id))[1]
    latest = latest if conflict.field is None else labels[0]
    return Pending("conflict", key, summary, options, conflict.id, detail, aliases, latest, path)
