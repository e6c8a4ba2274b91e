"""The last check on whatever leaves this device. Nothing switches it off."""

import re

from memsync.model.keys import Key, Scope
from memsync.model.records import Record
from memsync.sync.run import Run
from memsync.trust import purge
from memsync.trust.encryption import spelt


def secrets_in_name(run: Run, name: str) -> list[tuple[str, str]]:
    """The rule and the value of each secret in a key, a path or a project's id.

    Looking random is not enough, since many names are ids. A file's name has that check when it is read.
    """
    if re.fullmatch(r"(global/choice/)?allow/[0-9a-f]{32}", name):
        return []
    readings = dict.fromkeys([name, re.sub("[/:@]", " ", name)])
    found = (each for reading in readings for each in run.finder.find(reading) if each.rule != "random")
    return [(each.rule, name[each.start : each.end]) for each in found]


class Gate:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._sieve = purge.PurgeFilter(run)
        self._scopes: dict[str, bool] = {}

    def name(self, name: str) -> str:
        """This device's name, for its manifest and its commit messages."""
        run = self._run
        if name != run.folders.get(run.device.id, {}).get("name") and run.finder.find(name):
            return run.device.id
        return run.device.id if self._sieve.values_in(name.encode()) else name

    def passed(self, record: Record) -> Record | None:
        """The record as it may leave, which is also stored. None if it has to stay."""
        run, key = self._run, Key.parse(record.key)
        if not self._scopes:
            run.finder.learn([spelt(each) for each in run.device.recovery_keys.values()])
        if key.scope not in self._scopes:
            self._scopes[key.scope] = bool(secrets_in_name(run, " ".join(Scope.parse(key.scope)[1:])))
        clean = self._sieve.sift(record)
        if clean is None:
            purge.drop(run, key)
            return None
        if clean is not record:
            purge.replace(run, clean, self._sieve)
        if self._scopes[key.scope] or secrets_in_name(run, key.name):
            run.store.mark_published([record.id], "", "")
            run.report.note(
                f"One {key.kind} stays on this device: its name or its project's looks like a secret"
            )
            return None
        return self._masked(clean, key)

    def _masked(self, record: Record, key: Key) -> Record:
        """Mask what has become known as a secret since the record was made."""
        run = self._run
        found: dict[str, str] = {}

        def mask(text: str) -> str:
            from memsync.redact.mask import mask_text

            masked, values = mask_text(text, run.finder, {}, "", markdown=False)
            found.update(values)
            return masked

        blob = purge.blob_in(record)
        if blob and run.finder.find_in_bytes(data := run.store.blob(blob)):
            record = purge.with_masked_blob(run, record, data, mask)
            if not purge.blob_in(record):
                run.store.replace(record)
                run.report.note(f"{key.label} stays on this device: it holds a secret, and is not text")
            blob = purge.blob_in(record)
        texts = [text for text in record.texts() if text != blob]
        if run.finder.find("\n\n".join(texts)):
            record = record.rewritten(lambda text: mask(text) if text in texts else text)
        if found:
            run.store.replace(record)
            run.slots.remember(key, found)
            for slot in run.slots.holding(key):
                slot.values |= found
                run.slots.save(slot)
            run.report.masked[key.label] = list(found)
        return record
