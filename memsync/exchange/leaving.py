"""The form in which an item's unpublished records leave. It is decided now, not when they were made."""

import os
from collections.abc import Iterator

from memsync.exchange.gate import Gate
from memsync.kinds import Layout, kind_of
from memsync.model import choices
from memsync.model.choices import VERSIONS
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.records import Record
from memsync.model.withdrawn import Withdrawn
from memsync.store.store import Store
from memsync.trust.remote import Remote


def leaving(remote: Remote, gate: Gate, key: Key, ids: list[str]) -> Iterator[Record]:
    """What to publish for these unpublished records of one item. None of them is due afterwards."""
    store = remote.store
    item = store.items[key]
    read = {each: store.record(each) for each in ids if store.has(each)}
    if item.deleted and item.heads:
        ids = _of_deleted(remote, key)
    elif any(VERSIONS in record.writes for record in read.values()):
        ids = [*ids, *_refer_to_versions(store, key, ids)]
    # A head has taken nothing back, and most publishes are of heads alone.
    unshared = set() if (are_heads := set(ids) <= set(item.heads)) else store.unshared(key).intersection(ids)
    withdrawn = None if are_heads else Withdrawn(store.history(key), ids, unshared)
    if withdrawn and unshared:
        shown, renamed = store.content(key), withdrawn.renamed(os.urandom(16).hex())
        store.rename(key, renamed)
        ids = [renamed[each].id if each in renamed else each for each in ids]
        # Ids decide between records of one time, and the files already show what the old ones decided.
        if not item.deleted and store.content(key) != shown:
            ids.append(store.put(key, shown).id)
        withdrawn, read = Withdrawn(store.history(key), ids), {}
    for record_id in ids:
        if record := store.has(record_id) and gate.passed(read.get(record_id) or store.record(record_id)):
            yield withdrawn.abridged(record) if withdrawn else record


def _refer_to_versions(store: Store, key: Key, ids: list[str]) -> list[str]:
    """A listed version's text leaves with the sync that set it aside, or never.

    It is in no file after that, so nothing tells whether it still may. A reference withdraws it.
    """
    history = store.history(key)
    due = choices.written(history.records[each] for each in history.standing(VERSIONS).intersection(ids))
    earlier = (record for record in history.records.values() if record.id not in store.made)
    old = {version.reference for version in choices.written(earlier)}
    if not any(version.files and version.reference in old for version in due):
        return []
    now = history.view().content
    versions = [
        each.reference if each.files and each.reference in old else each for each in choices.listed(now)
    ]
    hint = choices.listing(now, versions, lasting=choices.is_lasting(now)).fields[VERSIONS]
    write = history.fold(history.heads).fields.write(VERSIONS, hint if versions else None, settles=True)
    record = history.amend(str(key), history.heads, store.origin(), store.now, writes={VERSIONS: write})
    store.add(record)
    return [record.id]


def _of_deleted(remote: Remote, key: Key) -> list[str]:
    """A deleted item's text lies dormant here, whole, since an edit elsewhere may yet bring the item back."""
    store = remote.store
    store.wake(str(key))
    ids, unshared = list(store.unpublished_of(key)), store.unshared(key)
    if (
        all(store.record(each).deleted for each in ids)
        and unshared.issuperset(ids)
        and store.is_published(key)
    ):
        return ids  # an ordinary delete, which needs no look at the item's past
    records = store.history(key).records
    published = History(record for record in records.values() if record.id not in ids)
    view, sent = published.view(), []
    if kind_of(key.kind).layout is Layout.FOLDERS and key == key.whole:
        sent = ids if _was_published(store, key) else []  # the mark that a whole skill was deleted
    elif published.heads and not view.deleted and view.content == store.content(key):
        sent = ids
    else:
        if remote.has_others:  # they may still have what it deletes
            tombstones = (records[each] for each in ids if each in records and records[each].deleted)
            sent = [record.id for record in tombstones if unshared.isdisjoint(record.parents)]
        for each in sent:
            published.add(records[each])
        if published.heads and not published.view().deleted:
            last = max((records[head] for head in records.heads), key=lambda record: record.at)
            tombstone = published.delete(str(key), published.heads, last.origin, last.at)
            store.add(tombstone)
            sent.append(tombstone.id)
    store.make_dormant(each for each in ids if each not in sent)
    return sent


def _was_published(store: Store, unit: Key) -> bool:
    names = (name for name in store.collection(unit.scope, unit.kind) if name.startswith(unit.name + "/"))
    return any(store.is_published(unit._replace(name=name)) for name in names)


def drop_renamed(store: Store) -> None:
    """An old copy of the state must not send records that this device has since left behind.

    They have left under other ids, or a later state has read the files anew. Their text may be withdrawn.
    """
    for key in store.unpublished():
        records, unshared = store.history(key).records, store.unshared(key)
        left = {(each.origin, each.at) for each in records.values() if each.id not in unshared}
        own = (at for origin, at in left if store.is_this_device(origin.device))
        latest = max(own, default=0) if store.slots.holding(key) else 0
        waiting = (records[each] for each in unshared if each in records)
        if any((each.origin, each.at) in left or each.at < latest for each in waiting):
            store.start_over(key, unshared)  # others build on those that the remote has merely lost
