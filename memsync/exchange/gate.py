"""The last check on whatever leaves this device. Nothing switches it off."""

import re
from itertools import chain, count

from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.redact.placeholders import names_in, placeholder, placeholders_in, replace_spans
from memsync.reports import Report
from memsync.store.slots import Values
from memsync.store.store import Store
from memsync.store.texts import secrets_in
from memsync.trust import purge
from memsync.trust.encryption import spelt


def secrets_in_name(store: Store, name: str) -> list[tuple[str, str]]:
    """The rule and the value of each secret in a key, a path or a project's id.

    Looking random is not enough, since many names are ids. A file's name has that check when it is read.
    """
    if re.fullmatch(r"(global/choice/)?allow/[0-9a-f]{32}", name):
        return []
    readings = dict.fromkeys([name, re.sub("[/:@]", " ", name)])
    found = (each for reading in readings for each in store.finder.find(reading) if each.rule != "random")
    return [(each.rule, name[each.start : each.end]) for each in found]


class Gate:
    def __init__(self, store: Store, report: Report) -> None:
        self._store = store
        self._report = report
        self._purged = purge.PurgeFilter(store)
        self._scopes: dict[str, bool] = {}

    def device_name(self) -> str:
        """This device's name, for its manifest and its commit messages."""
        store, name = self._store, self._store.device.name
        if name != store.folders.of(store.device.id).get("name") and store.finder.find(name):
            return store.device.id
        return store.device.id if self._purged.values_in(name.encode()) else name

    def passed(self, record: Record) -> Record | None:
        """The record as it may leave, which is also stored. None if it has to stay."""
        store, key = self._store, Key.parse(record.key)
        if not self._scopes:
            store.finder.learn([spelt(each) for each in store.device.recovery_keys.values()])
        if key.scope not in self._scopes:
            self._scopes[key.scope] = bool(secrets_in_name(store, " ".join(Scope.parse(key.scope)[1:])))
        clean = self._purged.sift(record)
        if clean is None:
            purge.drop(store, key)
            return None
        if clean is not record:
            purge.replace(store, clean, self._purged)
        if self._scopes[key.scope] or secrets_in_name(store, key.name):
            store.mark_published([record.id], "", "")
            why = "its name or its project's looks like a secret"
            self._report.note(f"One {key.kind} stays on this device: {why}")
            return None
        return self._masked(clean, key)

    def _masked(self, record: Record, key: Key) -> Record:
        """Mask what has become known as a secret since the record was made."""
        from memsync.redact.mask import mask_text  # loads re2

        store = self._store
        found: Values = {}

        def mask(text: str) -> str:
            masked, values = mask_text(text, store.finder, {}, "", markdown=False)
            return self._with_free_names(key, masked, values, found) if values else masked

        blob = record.blob
        if blob and store.has_blob(blob) and store.finder.find_in_bytes(data := store.blob(blob)):
            record = purge.with_masked_blob(store, record, data, mask)
            if not record.blob:
                store.replace(record)
                self._report.note(f"{key.label} stays on this device: it holds a secret, and is not text")
            blob = record.blob
        texts = [text for text in record.texts() if text != blob]
        if store.finder.find("\n\n".join(texts), is_piece=True):
            record = record.rewritten(lambda text: mask(text) if text in texts else text)
        if found:
            store.replace(record)
            store.slots.remember(key, found)
            for slot in store.slots.holding(key):
                slot.values |= found
                store.slots.save(slot)
            self._report.masked[key.label] = list(found)
        return record

    def _with_free_names(self, key: Key, masked: str, values: Values, found: Values) -> str:
        """A text is masked alone, so a like line may have its name for another value. Adds to `found`."""
        store = self._store
        held = [found, store.slots.values(key), *(slot.values for slot in store.slots.holding(key))]
        taken = set(secrets_in(store, store.content(key)))
        taken.update(*(names_in(text) for each in store.history(key).in_order() for text in each.texts()))

        def is_free(name: str, value: str) -> bool:
            known = {each[name] for each in held if name in each}
            return known == {value} if known else name not in taken

        new = {}
        for name, value in values.items():
            candidates = chain([name], (f"{name}_{number}" for number in count(2)))
            new[name] = next(each for each in candidates if is_free(each, value))
            found[new[name]] = value
        spans = [(i, j, placeholder(new[name])) for i, j, name in placeholders_in(masked) if name in new]
        return replace_spans(masked, spans)
