"""Going back to an item's earlier version, with what has been changed since."""

from typing import NamedTuple

from memsync.model.content import Content, blob_of, split_lines
from memsync.model.history import History
from memsync.model.keys import Key
from memsync.model.outline import has_words
from memsync.model.records import Origin
from memsync.store.store import Store
from memsync.trust.purge import PurgeFilter


class Merged(NamedTuple):
    content: Content
    overlaps: bool  # a later edit changed the same line or field, and stands


def taken_back(before: Content, after: Content, now: Content) -> Merged:
    """`now`, without the change from `before` to `after`."""
    if now.digest == after.digest:
        return Merged(before, False)
    # A history of its own, in which equal lines are one line even if they have gone and come back.
    history, nobody = History(), Origin("", "")
    root = (history.edit("", (), after, nobody, 0).id,)
    history.edit("", root, before, nobody, 1)
    later = history.edit("", root, now, nobody, 2).id
    choices = {
        conflict.id: next((n for n, side in enumerate(conflict.sides) if side.record_id == later), 0)
        for conflict in history.view().conflicts
    }
    if choices:
        history.settle("", choices, nobody, 3)
    old, new, here = (set(filter(has_words, split_lines(each.text))) for each in (before, after, now))
    is_reworded = bool(new - old - here and here - new - old)
    return Merged(history.view().content, bool(choices) or is_reworded)


def obstacle(store: Store, key: Key, content: Content) -> str:
    """Why an item cannot get this earlier content; "" if it can."""
    now = repr(store.content(key)).encode()
    if store.is_live(key) and PurgeFilter(store).unmasked(repr(content).encode(), now) is None:
        return "a secret was purged from that version"
    if (blob := blob_of(content.fields)) and not store.has_blob(blob):
        advice = "Another device may have it, or a backup: `memsync restore --list`"
        return f"the body of that old binary version is gone. {advice}"
    return ""
