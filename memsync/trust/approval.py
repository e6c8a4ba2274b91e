"""Asking a person about the changes that are held, and applying the answers."""

import hashlib
from functools import partial

import orjson

from memsync import causes
from memsync.model.content import DATA, Content, blob_of
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.reports import APPROVE, REJECT, Answers, Note, Pending, Report
from memsync.store import notices
from memsync.store.held import HeldRecord
from memsync.store.store import Store
from memsync.store.texts import difference
from memsync.trust.admission import carry_if_lost
from memsync.trust.encryption import seal_of
from memsync.trust.membership import issue
from memsync.trust.remote import Remote


class _HeldChange(Pending):
    @property
    def id(self) -> str:
        """Long, since the other device chooses the content and could search for a second with the same id."""
        return hashlib.sha256(ascii((self.key, self.basis)).encode()).hexdigest()[:16]


def ask_about_held(remote: Remote, answers: Answers) -> Report:
    """List each held change, a whole skill as one, and apply what has been decided about it."""
    store, members, report = remote.store, remote.graph.members, Report()
    groups: dict[tuple[str, Key], dict[str, list[str]]] = {}
    for device, text, digest in store.held.waiting():
        key = Key.parse(text)
        groups.setdefault((device, key.whole), {}).setdefault(text, []).append(digest)
    for (device, unit), digests in sorted(groups.items()):
        name = store.device_name(device)
        why = "and waits for your approval" if device in members else "which is not trusted"
        pending = _HeldChange(
            "held",
            unit,
            f"{unit.label} was changed on {name}, {why}",
            {APPROVE: "used here" if device in members else "used everywhere", REJECT: "not used"},
            (device, sorted((text, sorted(each)) for text, each in digests.items())),
            partial(_diff, store, device, sorted(digests)),
        )
        if device not in members:
            text = f"changes from {name} wait until you trust it; `memsync resolve` goes through them"
            pending.cause = Note(text, f"memsync devices trust {device}")
        choice = report.ask(pending, answers)
        rows = [row for text in digests for row in store.held.of(device, text)] if choice else []
        if choice == APPROVE:
            _approve(store, rows, relay=device not in members or any(row.rejected for row in rows))
            carry_if_lost(remote, device, rows)
        elif choice == REJECT:
            ids = [row.id for row in rows]
            store.held.reject(device, ids)
            if device not in members:
                issue(remote, notices.REJECT, devices=[device], content=seal_of(remote).value(ids))
        elif device not in members:
            text = f"{name} ({device}) is not trusted yet. If it is yours"
            report.note(text, f"memsync devices trust {device}", standing=True, cause=causes.UNTRUSTED)
    return report


def _diff(store: Store, device: str, keys: list[str], show_secrets: bool) -> str:
    def text(history: History) -> str:
        view = history.view()
        return "" if view.deleted else _in_full(store, view.content)

    parts = []
    for key in map(Key.parse, keys):
        now = store.history(key)
        held = [row.record for row in store.held.of(device, str(key))]
        after = History([*now.records.values(), *held])
        names = f"{key.name} now", f"{key.name} on {store.device_name(device)}"
        parts.append(difference(text(now), text(after), names))
        if any(record.id not in after.records for record in held):
            parts.append(f"{key.name}: some versions build on ones that are not here, and are left out\n")
    return "".join(parts)


def _in_full(store: Store, content: Content) -> str:
    """Show every field and every character, since the other device could hide code in any of them."""
    parts = []
    for name, value in sorted(content.fields.items(), key=lambda field: (field[0] == DATA, field[0])):
        blob = blob_of(content.fields) if name == DATA else ""
        if blob and not store.has_blob(blob):
            parts.append(f"(a file whose body is not here, so it could be anything, sha256 {blob})")
        elif blob:
            data = store.blob(blob)
            # A script still runs with stray bytes in it.
            is_binary = b"\0" in data and not data.startswith(b"#!")
            parts.append(f"(a binary file, sha256 {blob})" if is_binary else data.decode(errors="replace"))
        elif isinstance(value, str) and (name == DATA or name.startswith("head.")):
            parts.append(value)
        else:
            parts.append(f"{name} = {orjson.dumps(value).decode()}")
    text = "".join(part.removesuffix("\n") + "\n" for part in [*parts, content.text] if part)
    hidden = {each for each in set(text) if not each.isprintable()} - {"\n", "\t"}
    return text.replace("\r\n", "\n").translate({ord(each): ascii(each)[1:-1] for each in hidden})


def _approve(store: Store, rows: list[HeldRecord], *, relay: bool) -> None:
    """Publishing the very same records from here is what approves them for the other devices."""
    for key in {Key.parse(row.key) for row in rows}:
        records = [(row, row.record) for row in rows if row.key == str(key)]
        shown = History([*store.history(key).records.values(), *(record for _, record in records)])
        # A version may build on one that another device holds, and then waits for the answer about that.
        holders = {device for device, text, _ in store.held.waiting() if text == str(key)}
        waiting = (row.record for device in holders for row in store.held.of(device, str(key)))
        is_whole = len(holders) < 2 or all(record.id in shown.records for _, record in records)
        possible = shown if is_whole else History([*shown.records.values(), *waiting])
        for row, record in records:
            if record.id in shown.records:
                store.receive(record, row.line, None if relay else row.holder, row.segment)
                store.held.drop(row.id)
            elif record.id not in possible.records:  # it was in no diff, so nobody has approved it
                store.held.reject(row.holder, [row.id])
        store.refresh(key)
