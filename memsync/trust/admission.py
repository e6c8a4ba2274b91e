"""Which records are applied at once, and which wait for a person."""

import hashlib
from dataclasses import replace
from functools import cached_property, partial

import orjson

from memsync.model.content import Content, canonical, short_hash
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.places.bodies import DATA, blob_of
from memsync.reports.report import APPROVE, REJECT, Pending
from memsync.store.choices import CHOICE, TABLES
from memsync.store.held import HeldRecord, digest_of
from memsync.store.records import from_line
from memsync.sync.run import Run
from memsync.trust import notices
from memsync.trust.graph import TrustGraph

RUNNABLE = ("server", "skill", "subagent", "command")
GUARDED = (*RUNNABLE, CHOICE, *TABLES)


class Guard:
    """Lets in, or holds, the records of one folder. `Store.refresh` must follow for those in `received`."""

    def __init__(self, run: Run, device: str, invite: str = "") -> None:
        self._run = run
        self._device = device
        self._circle = TrustGraph.load(run.state)
        self._trusted = self._circle.trusts(device, invite, run.now)
        self._asks = bool(run.config.get("trust.approve_all")) and device != run.device.id
        self.received: set[Key] = set()

    @cached_property
    def _rejected(self) -> set[str]:
        from memsync.trust.membership import opened

        if self._device == self._run.device.id:
            return set()
        turned_down = [
            n for n in self._run.store.notices.accepted(notices.REJECT) if self._device in n.devices
        ]
        return {each for notice in turned_down for each in opened(self._run, notice)}

    @cached_property
    def _vouched(self) -> set[str]:
        """Lines that a purge rewrote, and that therefore no longer give their ids."""
        return {each for n in self._run.store.notices.accepted(notices.AMEND) for each in n.body["lines"]}

    def admit(self, record: Record, key: Key, line: bytes, segment: str) -> None:
        store, device = self._run.store, self._device
        if store.has(record.id):
            self._claim(record, segment)
        elif self._must_wait(record, key, line):
            store.held.put(record, line, device, segment, rejected=record.id in self._rejected)
        else:
            store.receive(record, line, device, segment)
            store.held.drop(record.id)
            self.received.add(key)

    def _must_wait(self, record: Record, key: Key, line: bytes) -> bool:
        if record.id in self._rejected or (self._asks and key.kind in RUNNABLE):
            return True
        if self._run.store.held.has_any(self._device, record.parents):
            return True
        if self._trusted:
            return False
        # With an id that is not its own, a record would keep out the one that the id belongs to.
        return key.kind in GUARDED or not (_has_own_id(record) or digest_of(line) in self._vouched)

    def _claim(self, record: Record, segment: str) -> None:
        """An untrusted folder answers for its own device's records only: it could drop the others unseen."""
        holder = self._run.store.holder(record.id)
        if holder is None:
            may_claim = self._trusted or record.origin.device == self._device
        else:
            may_claim = self._trusted and holder not in ("", self._device, *self._circle.members)
        if may_claim:
            self._run.store.mark_published([record.id], self._device, segment)


def _has_own_id(record: Record) -> bool:
    return short_hash(canonical(replace(record, id="", digest="").to_json())) == record.id


def release(run: Run) -> None:
    """Let in what was held only because its device was not trusted yet."""
    members, held = TrustGraph.load(run.state).members, run.store.held
    for device in held.holders():
        if device not in members:
            continue
        guard = Guard(run, device)
        rows = [row for row in held.of(device) if not row.rejected]
        for row in rows:
            held.drop(row.id, device)
        for row in rows:
            guard.admit(from_line(row.line), Key.parse(row.key), row.line, row.segment)
        for key in guard.received:
            run.store.refresh(key)
        _carry_if_lost(run, device, rows)


def _carry_if_lost(run: Run, device: str, rows: list[HeldRecord]) -> None:
    from memsync.exchange.intake import files_of, segments_in

    run.store.mark_unpublished(device, {row.segment for row in rows} - segments_in(files_of(run, device)))


class _HeldChange(Pending):
    @property
    def id(self) -> str:
        """Long, since the other device chooses the content and could search for a second with the same id."""
        return hashlib.sha256(ascii((self.key, self.basis)).encode()).hexdigest()[:16]


def ask_about_held(run: Run) -> None:
    """List each held change, a whole skill as one, and apply what has been decided about it."""
    groups: dict[tuple[str, Key], dict[str, list[str]]] = {}
    for device, text, digest in run.store.held.waiting():
        key = Key.parse(text)
        groups.setdefault((device, key._replace(name=key.unit)), {}).setdefault(text, []).append(digest)
    members = TrustGraph.load(run.state).members if groups else []
    for (device, unit), digests in sorted(groups.items()):
        name = run.device_name(device)
        why = "and waits for your approval" if device in members else "which is not trusted"
        pending = _HeldChange(
            "held",
            unit,
            f"{unit.label} was changed on {name}, {why}",
            {APPROVE: "used here" if device in members else "used everywhere", REJECT: "not used"},
            (device, sorted((text, sorted(each)) for text, each in digests.items())),
            partial(_diff, run, device, sorted(digests)),
        )
        choice = run.ask(pending)
        rows = [row for text in digests for row in run.store.held.of(device, text)] if choice else []
        if choice == APPROVE:
            _approve(run, rows, relay=device not in members or any(row.rejected for row in rows))
            _carry_if_lost(run, device, rows)
        elif choice == REJECT:
            _reject(run, device, [row.id for row in rows], everywhere=device not in members)
        elif device not in members:
            text = f"{name} ({device}) is not trusted yet. If it is yours"
            run.report.note(text, f"memsync devices trust {device}", standing=True)


def _diff(run: Run, device: str, keys: list[str]) -> str:
    from memsync.sync.texts import difference

    def text(history: History) -> str:
        view = history.view()
        return "" if view.deleted else _in_full(run, view.content)

    parts = []
    for key in map(Key.parse, keys):
        now = run.store.history(key)
        held = [from_line(row.line) for row in run.store.held.of(device, str(key))]
        after = History([*now.records.values(), *held])
        names = f"{key.name} now", f"{key.name} on {run.device_name(device)}"
        parts.append(difference(text(now), text(after), names))
        if any(record.id not in after.records for record in held):
            parts.append(f"{key.name}: some versions build on ones that are not here, and are left out\n")
    return "".join(parts)


def _in_full(run: Run, content: Content) -> str:
    """Every field and every character, since the other device chooses where to put what would run."""
    parts = []
    for name, value in sorted(content.fields.items(), key=lambda field: (field[0] == DATA, field[0])):
        if name == DATA and (blob := blob_of(content.fields)):
            data = run.store.blob(blob)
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


def _approve(run: Run, rows: list[HeldRecord], *, relay: bool) -> None:
    """Publishing the very same records from here is what approves them for the other devices."""
    store = run.store
    for key in {Key.parse(row.key) for row in rows}:
        records = [(row, from_line(row.line)) for row in rows if row.key == str(key)]
        shown = History([*store.history(key).records.values(), *(record for _, record in records)])
        for row, record in records:
            if record.id in shown.records:
                store.receive(record, row.line, None if relay else row.holder, row.segment)
                store.held.drop(row.id)
            else:  # it was in no diff, so nobody has approved it
                store.held.reject(row.holder, [row.id])
        store.refresh(key)


def _reject(run: Run, device: str, ids: list[str], *, everywhere: bool) -> None:
    run.store.held.reject(device, ids)
    if everywhere:
        from memsync.trust.encryption import seal_of
        from memsync.trust.membership import issue

        issue(run, notices.REJECT, devices=[device], content=seal_of(run).value(ids))
